//! What the built-in authorization server stores and fetches.

use async_trait::async_trait;

use crate::domain::oauth::{AccessToken, OAuthClient, TokenFamily};
use crate::domain::primitives::{ClientId, ConnectionId, Digest, TenantName, Time};
use crate::ports::unavailable::Result;

/// Shared by all replicas. What a read returns may have expired. Whatever gives or takes authority
/// is an [`OAuthChange`], and goes through the journal.

#[async_trait]
pub trait OAuthStore: Send + Sync {
    async fn client(&self, id: &ClientId) -> Result<Option<OAuthClient>>;

    /// Those that were registered by hand in this tenant, revoked ones included.
    async fn clients(&self, tenant: &TenantName) -> Result<Vec<OAuthClient>>;

    /// Adds a client that expires. Past `limit` of those, the first to expire go at once, so that a
    /// flood of them locks nobody out.
    async fn register(&self, client: &OAuthClient, limit: u32) -> Result<()>;

    async fn family_by_code(&self, code: &Digest) -> Result<Option<TokenFamily>>;

    async fn family_of(&self, connection: ConnectionId) -> Result<Option<TokenFamily>>;

    async fn family_by_stem(&self, stem: &Digest) -> Result<Option<TokenFamily>>;

    /// Forgets the clients, families and tokens that have expired.
    async fn sweep(&self, now: Time) -> Result<()>;
}

#[derive(Debug, Clone)]
pub enum OAuthChange {
    /// Adds the client, or replaces the one with its id.
    Client(OAuthClient),
    /// Takes the place of its connection's family and access tokens.
    Found(TokenFamily),
    /// It is a conflict unless the revision before it is the one stored.
    Renew(TokenFamily),
    /// Removes it and its access tokens. It is a conflict if it has ended already.
    End(TokenFamily),
    /// Past `limit` for its connection, the first to expire go at once.
    Issue { token: AccessToken, limit: u32 },
    /// It is a conflict if there is no such access token.
    Revoke(Digest),
}

impl OAuthChange {
    /// A new token overturns no decision, so clients can refresh without disturbing other calls.
    pub fn alters_authority(&self) -> bool {
        !matches!(self, Self::Renew(_) | Self::Issue { .. })
    }
}
