//! Applies the flood limit on this replica, and records what it held back.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::join_all;

use super::records::Records;
use crate::{
    domain::{caller::Caller, flood::Flood, id::ConnectionId, ledger::entry::Event},
    ports::{agent_gate::Denied, journal::Commit},
};

type Open = HashMap<ConnectionId, (Arc<Caller>, Flood)>;

pub struct Floods {
    records: Records,
    open: Mutex<Open>,
}

impl Floods {
    pub fn new(records: Records) -> Self {
        Self { records, open: Mutex::default() }
    }

    /// Counts a call that will not run. `Ok` if it is to have an entry of its own.
    pub fn count(&self, caller: &Arc<Caller>) -> Result<(), Denied> {
        let (now, mut open) = (self.records.clock.now(), self.open());
        let starting = || (caller.clone(), Flood::starting(now));
        let (_, flood) = open.entry(caller.connection().id).or_insert_with(starting);
        flood.count(now).map_err(|retry_after| Denied::Throttled { retry_after })
    }

    /// Counts and turns away a call unread, if its connection is at the limit.
    pub fn admit_costly(&self, caller: &Arc<Caller>) -> Result<(), Denied> {
        let id = caller.connection().id;
        let is_at_limit = self.open().get(&id).is_some_and(|(_, flood)| flood.is_at_limit());
        if is_at_limit { self.count(caller) } else { Ok(()) }
    }

    /// Closes each minute as it ends, for as long as this is polled.
    pub async fn keep_closing(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let now = self.records.clock.now();
            self.close(|flood| flood.is_over(now)).await;
        }
    }

    pub async fn close(&self, is_due: impl Fn(&Flood) -> bool) {
        let closed: Vec<_> = self.open().extract_if(|_, (_, flood)| is_due(flood)).collect();
        let floods = closed.iter().map(|(_, (caller, flood))| (caller, flood.unrecorded()));
        join_all(
            floods
                .filter(|(_, count)| *count > 0)
                .map(|(caller, count)| self.record(caller, count)),
        )
        .await;
    }

    async fn record(&self, caller: &Caller, count: u64) {
        let connection = caller.connection();
        let (principal, zone) = (connection.principal.clone(), connection.zone.clone());
        let throttled = Event::CallThrottled { connection: connection.id, principal, zone, count };
        if let Err(cause) =
            self.records.journal.commit(Commit::of(caller.tenant(), throttled)).await
        {
            tracing::error!(principal = %connection.principal, count, %cause, "throttled calls were not recorded");
        }
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
