use std::collections::HashMap;

use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{
    caller::{Authority, Version},
    connection::Connection,
    digest::Digest,
    name::{TenantName, UpstreamName},
    quota::Quota,
    time::Time,
    upstream::pins::Pins,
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

    /// An upstream's pins, or `None` if it has never been seen.
    async fn pins(
        &self,
        tenant: &TenantName,
        upstream: &UpstreamName,
    ) -> Result<Option<Pins>, Unavailable>;

    /// For each upstream that has pins, a digest that changes when they do.
    async fn pin_digests(
        &self,
        tenant: &TenantName,
    ) -> Result<HashMap<UpstreamName, Digest>, Unavailable>;

    /// The policy that was last noted.
    async fn policy(&self, tenant: &TenantName) -> Result<Option<Digest>, Unavailable>;

    /// The uses within the quota's window before `now`.
    async fn quota_used(&self, quota: &Quota, now: Time) -> Result<u32, Unavailable>;
}
