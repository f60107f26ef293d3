use std::collections::HashMap;

use async_trait::async_trait;

use crate::domain::primitives::TenantName;
use crate::ports::unavailable::Unavailable;

/// How far each follower of a ledger has come. A follower must cope with seeing an entry again.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait Cursors: Send + Sync {
    /// The index of the first entry that `follower` is not done with.
    async fn position(
        &self,
        tenant: &TenantName,
        follower: &str,
    ) -> Result<Option<u64>, Unavailable>;

    /// The position of every follower, by its tenant and name.
    async fn positions(&self) -> Result<HashMap<(TenantName, String), u64>, Unavailable>;

    /// Never moves a cursor back.
    async fn advance(
        &self,
        tenant: &TenantName,
        follower: &str,
        to: u64,
    ) -> Result<(), Unavailable>;
}
