//! Follows each ledger to keep its summaries. Every replica does this, and the store lets only one
//! of them count each entry.

use std::{collections::HashMap, sync::Arc, time::Duration};

use super::Console;
use crate::{
    domain::{activity::Tally, ledger::gist::Gist, name::TenantName},
    ports::Unavailable,
};

const EVERY: Duration = Duration::from_secs(1);
const ROWS_PER_TALLY: u32 = 2000;

impl Console {
    /// Runs for as long as it is polled.
    pub async fn keep_tally(self: Arc<Self>) {
        let mut covered = HashMap::new();
        loop {
            match self.tally_each_ledger(&mut covered).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(cause) => tracing::debug!(%cause, "the tally must wait for the database"),
            }
            tokio::time::sleep(EVERY).await;
        }
    }

    /// One step for each, so that a long or unreadable ledger holds up no other. Returns whether
    /// any is far behind. A ledger that `known` shows to be covered costs no query.
    async fn tally_each_ledger(
        &self,
        known: &mut HashMap<TenantName, u64>,
    ) -> Result<bool, Unavailable> {
        let mut is_behind = false;
        for (tenant, size) in self.records.ledger.sizes().await? {
            if known.get(&tenant).is_some_and(|covered| *covered >= size) {
                continue;
            }
            let covered = self.activity.covered(&tenant).await?;
            if covered < size {
                match self.tally(&tenant, covered).await {
                    Ok(()) => is_behind |= size - covered > ROWS_PER_TALLY.into(),
                    Err(cause) => tracing::debug!(%tenant, %cause, "a ledger cannot be tallied"),
                }
            }
            known.insert(tenant, covered);
        }
        Ok(is_behind)
    }

    async fn tally(&self, tenant: &TenantName, from: u64) -> Result<(), Unavailable> {
        let rows = self.records.ledger.rows(tenant, from, ROWS_PER_TALLY).await?;
        let end = rows.last().map_or(from, |row| row.index + 1);
        let entries: Vec<_> = rows.iter().filter_map(Gist::read).collect();
        let mut connections: Vec<_> = entries.iter().filter_map(|entry| entry.connection).collect();
        connections.dedup();
        let traces = self.activity.traces(tenant, &connections).await?;
        self.activity.cover(tenant, from..end, &Tally::of(&entries, traces)).await
    }
}
