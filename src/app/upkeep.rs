//! What the passing of time calls for: expiring approvals, and closing calls that never finished.
//! Every replica does this. The journal lets only one of them record each thing.

use std::{collections::HashMap, time::Duration};

use futures_util::future::join_all;

use super::{expiry::Expiry, records::Records};
use crate::{
    domain::{
        execution::Outcome,
        ledger::entry::{Entry, Event, NoteMark, Subject},
        name::TenantName,
        time::Time,
    },
    ports::{Unavailable, journal::Commit},
};

const EVERY: Duration = Duration::from_secs(1);
/// A call that ran until its deadline needs a moment to record that itself.
pub const GRACE: Duration = Duration::from_secs(3);
const ENTRIES_PER_SCAN: u64 = 20_000;
const FOLLOWER: &str = "recovery";

/// Runs for as long as it is polled. What an outage interrupts is taken up again in the next round.
pub async fn keep_up(records: Records) {
    let (mut expiry, mut recoveries) = (Expiry::default(), HashMap::new());
    loop {
        tokio::time::sleep(EVERY).await;
        let expired = expiry.step(&records, records.clock.now()).await;
        if let Err(cause) = expired.and(recover(&records, &mut recoveries).await) {
            tracing::debug!(%cause, "upkeep must wait for the database");
        }
    }
}

async fn recover(
    records: &Records,
    recoveries: &mut HashMap<TenantName, Recovery>,
) -> Result<(), Unavailable> {
    let mut result = Ok(());
    for (tenant, size) in records.ledger.sizes().await? {
        if !recoveries.contains_key(&tenant) {
            let scanned = records.cursors.position(&tenant, FOLLOWER).await?.unwrap_or(0);
            recoveries
                .insert(tenant.clone(), Recovery { scanned, stored: scanned, open: Vec::new() });
        }
        if let Some(recovery) = recoveries.get_mut(&tenant) {
            result = result.and(recovery.step(records, &tenant, size).await);
        }
    }
    result
}

struct Recovery {
    /// Entries below this index have been looked at.
    scanned: u64,
    stored: u64,
    /// The intents among them that had no outcome at the time, in order.
    open: Vec<Intent>,
}

struct Intent {
    index: u64,
    subject: Subject,
    deadline: Time,
    notes: Vec<NoteMark>,
}

impl Recovery {
    async fn step(
        &mut self,
        records: &Records,
        tenant: &TenantName,
        size: u64,
    ) -> Result<(), Unavailable> {
        while self.scanned < size {
            let end = size.min(self.scanned + ENTRIES_PER_SCAN);
            let unfinished = records.ledger.unfinished(tenant, self.scanned..end).await?;
            self.open.extend(unfinished.iter().filter_map(
                |row| match Entry::read(&row.line)?.event {
                    Event::CallAllowed { attempt, deadline, notes } => {
                        Some(Intent { index: row.index, subject: attempt.subject, deadline, notes })
                    }
                    _ => None,
                },
            ));
            self.scanned = end;
        }

        let now = records.clock.now();
        let is_overdue = |intent: &Intent| intent.deadline.plus(GRACE) <= now;
        let mut closings = Vec::new();
        for Intent { index, subject, notes, .. } in
            self.open.iter().filter(|intent| is_overdue(intent))
        {
            if !records.ledger.unfinished(tenant, *index..index + 1).await?.is_empty() {
                tracing::warn!(%tenant, call = %subject.call, "a call never finished; its outcome is unknown");
                let events = Event::ending(subject, Outcome::Unknown, notes.clone(), false);
                closings.push(records.commit_once(Commit { events, ..Commit::empty(tenant) }));
            }
        }
        join_all(closings).await.into_iter().try_for_each(|closed| closed.map(drop))?;
        self.open.retain(|intent| !is_overdue(intent));

        let settled = self.open.first().map_or(self.scanned, |intent| intent.index);
        if settled > self.stored {
            records.cursors.advance(tenant, FOLLOWER, settled).await?;
            self.stored = settled;
        }
        Ok(())
    }
}
