use std::sync::Arc;

use super::engine::{SqlLeases, SqlPool};
use crate::ports::store::LeaseProvider;

/// An open, migrated database. Each kind of work has its own connections, so that neither a flood
/// of unknown keys nor a rebuild of the index can keep the journal waiting.
#[derive(Clone)]
pub struct Database {
    pub(super) reads: SqlPool,
    pub(super) writes: SqlPool,
    pub(super) index: SqlPool,
    pub(super) index_writes: SqlPool,
    pub(super) leases: SqlLeases,
}

impl Database {
    pub fn leases(&self) -> Arc<dyn LeaseProvider> {
        Arc::new(self.leases.clone())
    }

    /// Waits for the connections to close, which lets SQLite fold its log into the main file.
    pub async fn close(&self) {
        tokio::join!(
            self.reads.close(),
            self.index.close(),
            self.index_writes.close(),
            self.leases.close()
        );
        self.writes.close().await;
    }
}
