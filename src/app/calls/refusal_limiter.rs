//! Applies the flood limit on this replica, and records what it held back.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;

use crate::app::stores::Stores;
use crate::domain::identity::Caller;
use crate::domain::ledger::Event;
use crate::domain::limits::RateWindow;
use crate::domain::primitives::ConnectionId;
use crate::ports::inbound::CallError;
use crate::ports::store::Commit;

type RefusalWindows = HashMap<ConnectionId, (Arc<Caller>, RateWindow)>;

pub struct RefusalLimiter {
    stores: Stores,
    open: Mutex<RefusalWindows>,
}

impl RefusalLimiter {
    pub fn new(stores: Stores) -> Self {
        Self { stores, open: Mutex::default() }
    }

    /// Counts a call that will not run. `Ok` if it is to have an entry of its own.
    pub fn count(&self, caller: &Arc<Caller>) -> Result<(), CallError> {
        let (now, mut open) = (self.stores.clock.now(), self.open.lock());
        let starting = || (caller.clone(), RateWindow::starting(now));
        let (_, window) = open.entry(caller.connection().id).or_insert_with(starting);
        window.count(now).map_err(|retry_after| CallError::Throttled { retry_after })
    }

    /// Counts and turns away a call unread, if its connection is at the limit.
    pub fn admit_costly(&self, caller: &Arc<Caller>) -> Result<(), CallError> {
        let id = caller.connection().id;
        let is_at_limit = self.open.lock().get(&id).is_some_and(|(_, window)| window.is_at_limit());
        if is_at_limit { self.count(caller) } else { Ok(()) }
    }

    /// Closes each minute as it ends, for as long as this is polled.
    pub async fn run_flush_loop(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let now = self.stores.clock.now();
            self.close(|window| window.is_over(now)).await;
        }
    }

    pub async fn close(&self, is_due: impl Fn(&RateWindow) -> bool) {
        let closed: Vec<_> = self.open.lock().extract_if(|_, (_, window)| is_due(window)).collect();
        let refusals = closed.iter().map(|(_, (caller, window))| (caller, window.unrecorded()));
        join_all(
            refusals
                .filter(|(_, count)| *count > 0)
                .map(|(caller, count)| self.record(caller, count)),
        )
        .await;
    }

    async fn record(&self, caller: &Caller, count: u64) {
        let connection = caller.connection();
        let (principal, zone) = (connection.principal.clone(), connection.zone.clone());
        let throttled = Event::CallThrottled { connection: connection.id, principal, zone, count };
        if let Err(cause) = self.stores.journal.commit(Commit::of(caller.tenant(), throttled)).await
        {
            tracing::error!(principal = %connection.principal, count, %cause, "throttled calls were not recorded");
        }
    }
}
