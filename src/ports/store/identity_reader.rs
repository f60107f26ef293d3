use std::collections::HashMap;

use async_trait::async_trait;

use crate::domain::access::{AuthorityVersion, Marks};
use crate::domain::identity::{Connection, ConnectionSnapshot, User, UserSnapshot};
use crate::domain::oauth::AccessToken;
use crate::domain::primitives::{ConnectionId, Digest, TenantName, Time, UpstreamName, UserName};
use crate::domain::tools::Quota;
use crate::domain::tools::upstream::Pins;
use crate::ports::unavailable::Result;

/// Reads who may do what. Every read sees all that was committed before it began, by any process.
/// What comes with a [`AuthorityVersion`] is at least as new as that version.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait IdentityReader: Send + Sync {
    /// The connection that holds this credential, in whichever tenant, live or not, and its owner.
    async fn by_credential(&self, credential: &Digest) -> Result<Option<ConnectionSnapshot>>;

    /// Likewise, for one of this tenant's connections.
    async fn by_id(
        &self,
        tenant: &TenantName,
        id: ConnectionId,
    ) -> Result<Option<ConnectionSnapshot>>;

    /// The token, expired or not, and the connection that it opens.
    async fn by_access_token(
        &self,
        token: &Digest,
    ) -> Result<Option<(ConnectionSnapshot, AccessToken)>>;

    /// All of a tenant's connections, revoked ones included, oldest first.
    async fn connections(&self, tenant: &TenantName)
    -> Result<(AuthorityVersion, Vec<Connection>)>;

    /// The marks of each connection that has any, lapsed or not.
    async fn marks(&self, tenant: &TenantName) -> Result<HashMap<ConnectionId, Marks>>;

    /// The user with this name in any letter case, in whichever tenant, enabled or not.
    async fn user_named(&self, name: &UserName) -> Result<Option<UserSnapshot>>;

    /// The user who holds this token, in whichever tenant, enabled or not.
    async fn user_by_token(&self, token: &Digest) -> Result<Option<UserSnapshot>>;

    /// All of a tenant's users, disabled ones included, in order of name.
    async fn users(&self, tenant: &TenantName) -> Result<Vec<User>>;

    /// Whether any tenant has a user, enabled or not.
    async fn has_user(&self) -> Result<bool>;

    /// Whether any user of any tenant has been given a token.
    async fn has_user_token(&self) -> Result<bool>;

    async fn version(&self, tenant: &TenantName) -> Result<AuthorityVersion>;

    /// An upstream's pins, or `None` if it has never been seen.
    async fn pins(&self, tenant: &TenantName, upstream: &UpstreamName) -> Result<Option<Pins>>;

    /// For each upstream that has pins, a digest that changes when they do.
    async fn pin_digests(&self, tenant: &TenantName) -> Result<HashMap<UpstreamName, Digest>>;

    /// The policy that was last noted.
    async fn policy(&self, tenant: &TenantName) -> Result<Option<Digest>>;

    /// The uses within the quota's window before `now`.
    async fn quota_used(&self, quota: &Quota, now: Time) -> Result<u32>;
}
