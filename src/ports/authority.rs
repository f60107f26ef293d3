use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{
    caller::{Authority, Version},
    connection::Connection,
    digest::Digest,
    name::TenantName,
};

/// Reads who may do what. Every read sees all that was committed before it began, by any process.
/// What comes with a [`Version`] is at least as new as that version.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait AuthorityReads: Send + Sync {
    /// The connection that holds this credential, in whichever tenant, live or not.
    async fn by_credential(&self, credential: &Digest) -> Result<Option<Authority>, Unavailable>;

    /// All of a tenant's connections, revoked ones included, oldest first.
    async fn connections(
        &self,
        tenant: &TenantName,
    ) -> Result<(Version, Vec<Connection>), Unavailable>;

    async fn version(&self, tenant: &TenantName) -> Result<Version, Unavailable>;
}
