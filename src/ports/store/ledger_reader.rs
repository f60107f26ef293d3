use std::{collections::HashMap, ops::Range};

use async_trait::async_trait;

use crate::domain::ledger::LedgerRow;
use crate::domain::primitives::TenantName;
use crate::ports::unavailable::Result;

/// Reads a tenant's ledger. Entries become visible in order, so a reader never sees a gap that a
/// later read would fill.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait LedgerReader: Send + Sync {
    /// One more than the last entry's index.
    async fn size(&self, tenant: &TenantName) -> Result<u64>;

    /// The size of every ledger that has an entry, whether or not its tenant is still configured.
    async fn sizes(&self) -> Result<Vec<(TenantName, u64)>>;

    /// The rows about the call or the approval with this id, in order.
    async fn about(&self, tenant: &TenantName, id: &str) -> Result<Vec<LedgerRow>>;

    /// The intents in this span whose calls have no outcome, in order.
    async fn unfinished(&self, tenant: &TenantName, span: Range<u64>) -> Result<Vec<LedgerRow>>;

    /// The index of the first entry that is not pruned.
    async fn start(&self, tenant: &TenantName) -> Result<u64>;

    /// Up to `limit` rows in order, from the index `from` on, less those that are pruned.
    async fn rows(&self, tenant: &TenantName, from: u64, limit: u32) -> Result<Vec<LedgerRow>>;

    /// The tree hashes of these committed rows, pruned or not, in the order asked for; empty where there is no row.
    async fn hashes(&self, tenant: &TenantName, rows: &[u64]) -> Result<Vec<Vec<u8>>>;

    /// The index of the first entry that `follower` is not done with. It must cope with
    /// seeing an entry again.
    async fn cursor(&self, tenant: &TenantName, follower: &str) -> Result<Option<u64>>;

    /// The position of every follower, by its tenant and name.
    async fn cursors(&self) -> Result<HashMap<(TenantName, String), u64>>;

    /// Never moves a cursor back.
    async fn advance_cursor(&self, tenant: &TenantName, follower: &str, to: u64) -> Result<()>;
}
