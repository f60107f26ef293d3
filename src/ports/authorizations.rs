//! What the built-in authorization server stores and fetches.

use async_trait::async_trait;
use url::Url;

use super::Unavailable;
use crate::domain::{
    authorization::{
        client::{Client, ClientId},
        family::Family,
        token::AccessToken,
    },
    digest::Digest,
    id::ConnectionId,
    name::TenantName,
    time::Time,
};

/// Shared by all replicas. What a read returns may have expired. Whatever gives or takes authority
/// is an [`OAuthChange`], and goes through the journal.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait Authorizations: Send + Sync {
    async fn client(&self, id: &ClientId) -> Result<Option<Client>, Unavailable>;

    /// Those that were registered by hand in this tenant, revoked ones included.
    async fn clients(&self, tenant: &TenantName) -> Result<Vec<Client>, Unavailable>;

    /// Adds a client that expires. Past `room` of those, the first to expire go at once, so that a
    /// flood of them locks nobody out.
    async fn register(&self, client: &Client, room: u32) -> Result<(), Unavailable>;

    async fn family_by_code(&self, code: &Digest) -> Result<Option<Family>, Unavailable>;

    async fn family_of(&self, connection: ConnectionId) -> Result<Option<Family>, Unavailable>;

    async fn family_by_stem(&self, stem: &Digest) -> Result<Option<Family>, Unavailable>;

    /// Forgets the clients, families and tokens that have expired.
    async fn sweep(&self, now: Time) -> Result<(), Unavailable>;
}

#[derive(Debug, Clone)]
pub enum OAuthChange {
    /// Adds the client, or replaces the one with its id.
    Client(Client),
    /// Takes the place of its connection's family and access tokens.
    Found(Family),
    /// It is a conflict unless the revision before it is the one stored.
    Renew(Family),
    /// Removes it and its access tokens. It is a conflict if it has ended already.
    End(Family),
    /// Past `room` for its connection, the first to expire go at once.
    Issue { token: AccessToken, room: u32 },
    /// It is a conflict if there is no such access token.
    Revoke(Digest),
}

impl OAuthChange {
    /// A new token overturns no decision, so clients can refresh without disturbing other calls.
    pub fn alters_authority(&self) -> bool {
        !matches!(self, Self::Renew(_) | Self::Issue { .. })
    }
}

/// Clients' metadata documents.
#[async_trait]
pub trait Documents: Send + Sync {
    /// The body of a 200 from exactly this address: no redirect is followed. The wait is bounded.
    async fn fetch(&self, url: &Url, max_bytes: usize) -> Result<Vec<u8>, Unavailable>;
}
