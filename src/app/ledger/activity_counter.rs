//! Follows each ledger to keep its summaries. Every replica does this, and the store lets only one
//! of them count each entry.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::app::stores::Stores;
use crate::domain::ledger::{ActivityDelta, LedgerTerm, ParsedLedgerLine};
use crate::domain::primitives::TenantName;
use crate::ports::Result;
use crate::ports::store::ActivityStore;

const EVERY: Duration = Duration::from_secs(1);
const ROWS_PER_STEP: u32 = 2000;
/// Calls wait while these are parsed.
const ROWS_PER_READ: u32 = 250;

pub struct ActivityCounter {
    pub stores: Stores,
    pub activity: Arc<dyn ActivityStore>,
}

impl ActivityCounter {
    /// Runs for as long as it is polled.
    pub async fn run_count_loop(self: Arc<Self>) {
        let mut covered = HashMap::new();
        loop {
            match self.count_each_ledger(&mut covered).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(cause) => {
                    tracing::debug!(%cause, "the activity counts must wait for the database")
                }
            }
            tokio::time::sleep(EVERY).await;
        }
    }

    /// One step for each, so that a long or unreadable ledger holds up no other. Returns whether
    /// any is far behind. A ledger that `known` shows to be covered costs no query.
    async fn count_each_ledger(&self, known: &mut HashMap<TenantName, u64>) -> Result<bool> {
        let mut is_behind = false;
        for (tenant, size) in self.stores.ledger.sizes().await? {
            if known.get(&tenant).is_some_and(|covered| *covered >= size) {
                continue;
            }
            // After an upgrade, the terms start from the beginning and the counts do not.
            let counted = self.activity.covered(&tenant).await?;
            let covered = counted.min(self.activity.indexed(&tenant).await?);
            if covered < size {
                match self.count(&tenant, covered, counted).await {
                    Ok(()) => is_behind |= size - covered > ROWS_PER_STEP.into(),
                    Err(cause) => tracing::debug!(%tenant, %cause, "a ledger cannot be counted"),
                }
            }
            known.insert(tenant, covered);
        }
        Ok(is_behind)
    }

    async fn count(&self, tenant: &TenantName, from: u64, counted: u64) -> Result<()> {
        let (mut entries, mut end) = (Vec::new(), from);
        for _ in 0..ROWS_PER_STEP / ROWS_PER_READ {
            let rows = self.stores.ledger.rows(tenant, end, ROWS_PER_READ).await?;
            end = rows.last().map_or(end, |row| row.index + 1);
            entries.extend(rows.iter().filter_map(|row| ParsedLedgerLine::read(&row.line)));
            if rows.len() < ROWS_PER_READ as usize {
                break;
            }
        }
        self.activity.index(tenant, end, &LedgerTerm::all_in(&entries)).await?;
        if end <= counted {
            return Ok(());
        }
        entries.retain(|entry| entry.index >= counted);
        let mut connections: Vec<_> = entries.iter().filter_map(|entry| entry.connection).collect();
        connections.dedup();
        let connection_activity = self.activity.connection_activity(tenant, &connections).await?;
        self.activity
            .cover(tenant, counted..end, &ActivityDelta::of(&entries, connection_activity))
            .await
    }
}
