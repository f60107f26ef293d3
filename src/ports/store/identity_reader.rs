use std::collections::HashMap;

use async_trait::async_trait;

use crate::domain::access::AuthorityVersion;
use crate::domain::identity::{Connection, ConnectionSnapshot, User, UserSnapshot};
use crate::domain::oauth::AccessToken;
use crate::domain::primitives::{
    ConnectionId, ConnectionName, Digest, Principal, TenantName, Time, UpstreamName, UserName,
    ZoneName,
};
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

    /// Newest first.
    async fn find_connections(
        &self,
        tenant: &TenantName,
        query: &ConnectionQuery,
    ) -> Result<Vec<ConnectionSnapshot>>;

    /// The user with this name in any letter case, enabled or not.
    async fn user_named(
        &self,
        tenant: &TenantName,
        name: &UserName,
    ) -> Result<Option<UserSnapshot>>;

    /// The same in every tenant, oldest first.
    async fn users_named(&self, name: &UserName) -> Result<Vec<UserSnapshot>>;

    /// The user who has this principal, enabled or not.
    async fn user_of(
        &self,
        tenant: &TenantName,
        person: &Principal,
    ) -> Result<Option<UserSnapshot>>;

    /// In order of name. The text is also looked for in what their provider calls them.
    async fn find_users(&self, tenant: &TenantName, query: &NameQuery) -> Result<Vec<User>>;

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

/// A connection is found if it meets every condition that is set.
#[derive(Debug, Clone, Default)]
pub struct ConnectionQuery {
    pub name: Option<ConnectionName>,
    /// A part of its name, or of its person's.
    pub text: Option<String>,
    pub person: Option<Principal>,
    pub zone: Option<ZoneName>,
    pub is_revoked: Option<bool>,
    pub before: Option<ConnectionId>,
    pub limit: Option<u32>,
}

/// A page of users or people.
#[derive(Debug, Clone, Default)]
pub struct NameQuery {
    /// A part of a name, in any letter case.
    pub text: Option<String>,
    /// The last of the page before.
    pub after: Option<String>,
    pub limit: Option<u32>,
}

impl ConnectionQuery {
    pub fn named(name: &ConnectionName) -> Self {
        Self { name: Some(name.clone()), ..Self::default() }
    }

    pub fn containing(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }

    pub fn of(person: &Principal) -> Self {
        Self { person: Some(person.clone()), ..Self::default() }
    }
}

impl NameQuery {
    pub fn containing(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }
}
