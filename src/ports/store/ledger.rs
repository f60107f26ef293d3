use std::ops::Range;

use async_trait::async_trait;

use crate::domain::ledger::LedgerRow;
use crate::domain::primitives::TenantName;
use crate::ports::unavailable::Unavailable;

/// Reads a tenant's ledger. Entries become visible in order, so a reader never sees a gap that a
/// later read would fill.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait LedgerStore: Send + Sync {
    /// One more than the last entry's index.
    async fn size(&self, tenant: &TenantName) -> Result<u64, Unavailable>;

    /// The size of every ledger that has an entry, whether or not its tenant is still configured.
    async fn sizes(&self) -> Result<Vec<(TenantName, u64)>, Unavailable>;

    /// The rows about the call or the approval with this id, in order.
    async fn about(&self, tenant: &TenantName, id: &str) -> Result<Vec<LedgerRow>, Unavailable>;

    /// The intents in this span whose calls have no outcome, in order.
    async fn unfinished(
        &self,
        tenant: &TenantName,
        span: Range<u64>,
    ) -> Result<Vec<LedgerRow>, Unavailable>;

    /// Up to `limit` rows in order, from the index `from` on.
    async fn rows(
        &self,
        tenant: &TenantName,
        from: u64,
        limit: u32,
    ) -> Result<Vec<LedgerRow>, Unavailable>;
}
