use std::sync::Arc;

use tokio::time::{Instant, sleep};

use crate::ports::Result;
use crate::ports::store::LedgerReader;

/// Rest for this many times the work, which leaves calls over nine tenths of the time.
const REST: u32 = 11;

/// Holds background work back while any tenant's calls are being recorded.
pub struct Pacer {
    ledger: Arc<dyn LedgerReader>,
    entries: u64,
    working_since: Instant,
}

impl Pacer {
    pub fn new(ledger: Arc<dyn LedgerReader>) -> Self {
        Self { ledger, entries: u64::MAX, working_since: Instant::now() }
    }

    /// Call it between steps.
    pub async fn rest(&mut self) -> Result<()> {
        let entries = self.ledger.sizes().await?.iter().map(|(_, size)| size).sum();
        if std::mem::replace(&mut self.entries, entries) < entries {
            sleep(self.working_since.elapsed() * REST).await;
        }
        self.working_since = Instant::now();
        Ok(())
    }
}
