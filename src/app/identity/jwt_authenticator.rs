//! Callers whom another authorization server vouches for.

use std::sync::Arc;

use crate::app::stores::{AuthorityStores, Stores};
use crate::domain::identity::jwt::{JwtClaims, JwtRejection};
use crate::domain::identity::{Connection, ConnectionKind, TokenPermissions, TrustedIssuers};
use crate::domain::ledger::{ConnectionEntryFields, Event};
use crate::domain::primitives::{ConnectionId, ConnectionName, Principal, TenantName};
use crate::ports::external::{JwtError, TokenVerifier};
use crate::ports::inbound::CallError;
use crate::ports::store::{Change, Commit, was_first};

pub struct JwtAuthenticator {
    stores: AuthorityStores,
    issuers: TrustedIssuers,
    verifier: Arc<dyn TokenVerifier>,
}

impl JwtAuthenticator {
    pub fn new(
        stores: AuthorityStores,
        issuers: TrustedIssuers,
        verifier: Arc<dyn TokenVerifier>,
    ) -> Self {
        Self { stores, issuers, verifier }
    }

    pub async fn verify(&self, token: &str) -> Result<Arc<JwtClaims>, CallError> {
        self.verifier.verify(token).await.map(Arc::new).map_err(|fault| match fault {
            JwtError::Rejected(why) => rejected(why),
            JwtError::Unavailable(_) => CallError::Unverifiable,
        })
    }

    pub fn validate(
        &self,
        claims: &Arc<JwtClaims>,
    ) -> Result<(&TenantName, TokenPermissions), CallError> {
        self.issuers.validate(claims, &self.stores.key, self.stores.clock.now()).map_err(rejected)
    }

    /// Makes the connection that `grant` opens, unless there is one, even a revoked one.
    pub async fn register(
        &self,
        tenant: &TenantName,
        claims: &JwtClaims,
        grant: &TokenPermissions,
    ) -> Result<(), CallError> {
        let Stores { identity: store, clock, key, .. } = &*self.stores;
        if store.by_credential(&grant.credential).await?.is_some() {
            return Ok(());
        }
        let (identity, now) = (&claims.identity, clock.now());
        let id = ConnectionId::new(now, rand::random());
        let name =
            ConnectionName::of_subject(claims.nickname(), &identity.client, &grant.credential);
        let kind = ConnectionKind::Jwt(Arc::new(identity.clone()));
        let mut connection = Connection::new(id, name, kind, grant.credential, now);
        connection.zone = grant.zone.clone().unwrap_or(connection.zone);
        if let Some(former) = &claims.former_identity
            && let Some(former) = store.by_credential(&former.credential(tenant, key)).await?
        {
            connection =
                connection.carry_over(former.connection).ok_or(CallError::Unauthenticated)?;
        }
        let state = ConnectionEntryFields::new(&Principal::server(), &connection, key);
        let commit = Commit::of(tenant, Event::ConnectionCreated(state));
        was_first(
            self.stores
                .journal
                .commit(commit.with(Change::ProvisionConnection(Box::new(connection))))
                .await,
        )?;
        Ok(())
    }
}

/// The caller is told nothing, so this is where an operator finds the cause.
fn rejected(why: JwtRejection) -> CallError {
    tracing::debug!(%why, "a token was not accepted as a JWT");
    CallError::Unauthenticated
}
