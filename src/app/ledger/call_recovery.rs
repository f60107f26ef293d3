//! Closes the calls that never finished. Every replica does this, and the journal lets only one of
//! them record each.

use std::{collections::HashMap, time::Duration};

use futures_util::future::join_all;

use crate::app::stores::Stores;
use crate::domain::ledger::{CallEntryFields, Event, NoteRef, ParsedLedgerLine};
use crate::domain::primitives::{TenantName, Time};
use crate::domain::tools::Outcome;
use crate::ports::Result;
use crate::ports::store::{Commit, was_first};

/// A call that ran until its deadline needs a moment to record that itself.
pub const GRACE: Duration = Duration::from_secs(3);
const ENTRIES_PER_SCAN: u64 = 20_000;
const FOLLOWER: &str = "recovery";

pub async fn recover(
    stores: &Stores,
    recoveries: &mut HashMap<TenantName, CallRecovery>,
) -> Result<()> {
    let mut result = Ok(());
    for (tenant, size) in stores.ledger.sizes().await? {
        if !recoveries.contains_key(&tenant) {
            let scanned = stores.ledger.cursor(&tenant, FOLLOWER).await?.unwrap_or(0);
            recoveries.insert(
                tenant.clone(),
                CallRecovery { scanned, stored: scanned, open: Vec::new() },
            );
        }
        if let Some(recovery) = recoveries.get_mut(&tenant) {
            result = result.and(recovery.step(stores, &tenant, size).await);
        }
    }
    result
}

pub struct CallRecovery {
    /// Entries below this index have been looked at.
    scanned: u64,
    stored: u64,
    /// The intents among them that had no outcome at the time, in order.
    open: Vec<UnfinishedCall>,
}

struct UnfinishedCall {
    index: u64,
    subject: CallEntryFields,
    deadline: Time,
    notes: Vec<NoteRef>,
}

impl CallRecovery {
    async fn step(&mut self, stores: &Stores, tenant: &TenantName, size: u64) -> Result<()> {
        while self.scanned < size {
            let end = size.min(self.scanned + ENTRIES_PER_SCAN);
            let unfinished = stores.ledger.unfinished(tenant, self.scanned..end).await?;
            self.open.extend(unfinished.iter().filter_map(|row| {
                let entry = ParsedLedgerLine::read(&row.line)?;
                let (subject, deadline) = (entry.subject()?, entry.deadline?);
                Some(UnfinishedCall { index: row.index, subject, deadline, notes: entry.notes })
            }));
            self.scanned = end;
        }

        let now = stores.clock.now();
        let is_overdue = |intent: &UnfinishedCall| intent.deadline.plus(GRACE) <= now;
        let mut closings = Vec::new();
        for UnfinishedCall { index, subject, notes, .. } in
            self.open.iter().filter(|intent| is_overdue(intent))
        {
            if !stores.ledger.unfinished(tenant, *index..index + 1).await?.is_empty() {
                tracing::warn!(%tenant, call = %subject.call, "a call never finished; its outcome is unknown");
                let events = Event::ending(subject, Outcome::Unknown, notes.clone(), false);
                closings.push(stores.journal.commit(Commit { events, ..Commit::empty(tenant) }));
            }
        }
        join_all(closings).await.into_iter().try_for_each(|closed| was_first(closed).map(drop))?;
        self.open.retain(|intent| !is_overdue(intent));

        let settled = self.open.first().map_or(self.scanned, |intent| intent.index);
        if settled > self.stored {
            stores.ledger.advance_cursor(tenant, FOLLOWER, settled).await?;
            self.stored = settled;
        }
        Ok(())
    }
}
