use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{ledger::head::Row, name::TenantName};

/// Reads a tenant's ledger. Entries become visible in order, so a reader never sees a gap that a
/// later read would fill.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait LedgerReads: Send + Sync {
    /// One more than the last entry's index.
    async fn size(&self, tenant: &TenantName) -> Result<u64, Unavailable>;

    /// Up to `limit` rows in order, from the index `from` on.
    async fn rows(
        &self,
        tenant: &TenantName,
        from: u64,
        limit: u32,
    ) -> Result<Vec<Row>, Unavailable>;
}
