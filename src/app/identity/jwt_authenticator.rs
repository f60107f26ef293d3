//! Callers whom another authorization server vouches for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::person_names::remember_person;
use crate::app::stores::{AuthorityStores, Stores};
use crate::domain::identity::jwt::{JwtClaims, JwtRejection};
use crate::domain::identity::{
    Connection, ConnectionKind, ConnectionSnapshot, TokenPermissions, TrustedIssuers,
};
use crate::domain::ledger::{ConnectionEntryFields, Event};
use crate::domain::primitives::{
    ConnectionId, ConnectionName, Digest, Principal, TenantName, Time, to_text,
};
use crate::ports::external::{JwtError, TokenVerifier};
use crate::ports::inbound::CallError;
use crate::ports::store::{Change, Commit, was_first};

pub struct JwtAuthenticator {
    stores: AuthorityStores,
    issuers: TrustedIssuers,
    verifier: Arc<dyn TokenVerifier>,
    /// For each credential, the expiry of the token whose names and groups were last stored, and their digest.
    stored: RwLock<HashMap<Digest, (Time, Digest)>>,
}

impl JwtAuthenticator {
    pub fn new(
        stores: AuthorityStores,
        issuers: TrustedIssuers,
        verifier: Arc<dyn TokenVerifier>,
    ) -> Self {
        Self { stores, issuers, verifier, stored: RwLock::default() }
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

    /// Only a newer token counts, so that two which are used in turn do not each make a commit.
    pub fn needs_update(&self, claims: &JwtClaims, grant: &TokenPermissions) -> bool {
        let stored = self.stored.read().get(&grant.credential).copied();
        stored.is_none_or(|(end, said)| {
            end <= claims.expires_at && said != description(claims, grant)
        })
    }

    /// Makes the connection that `grant` opens, unless there is one, even a revoked one. It also
    /// stores what the token says of its person, for humans to read.
    pub async fn register(
        &self,
        tenant: &TenantName,
        claims: &JwtClaims,
        grant: &TokenPermissions,
    ) -> Result<(), CallError> {
        let groups = grant.groups.clone().unwrap_or_default();
        let commit = match self.stores.identity.by_credential(&grant.credential).await? {
            Some(found) if !found.is_live(self.stores.clock.now()) => return Ok(()),
            Some(found) if found.connection.groups == groups => None,
            Some(ConnectionSnapshot { version, connection, .. }) => {
                let connection = Connection { groups, ..connection };
                let commit = Commit::of(tenant, Event::ConnectionChanged(self.entry(&connection)));
                Some(commit.at_version(version).with(Change::Connection(connection.into())))
            }
            None => {
                let connection =
                    Connection { groups, ..self.new_connection(tenant, claims, grant).await? };
                let commit = Commit::of(tenant, Event::ConnectionCreated(self.entry(&connection)));
                Some(commit.with(Change::ProvisionConnection(connection.into())))
            }
        };
        remember_person(&self.stores, tenant, claims.person()).await?;
        if let Some(commit) = commit
            && !was_first(self.stores.journal.commit(commit).await)?
        {
            return Ok(());
        }
        self.stored
            .write()
            .insert(grant.credential, (claims.expires_at, description(claims, grant)));
        Ok(())
    }

    async fn new_connection(
        &self,
        tenant: &TenantName,
        claims: &JwtClaims,
        grant: &TokenPermissions,
    ) -> Result<Connection, CallError> {
        let Stores { identity: store, clock, key, .. } = &*self.stores;
        let (identity, now) = (&claims.identity, clock.now());
        if self.stores.people.limits(tenant, &identity.principal()).await?.revoked_at.is_some() {
            return Err(rejected(JwtRejection("its subject was revoked")));
        }
        let name = ConnectionName::of_subject(
            claims.person().nickname(),
            &identity.client,
            &grant.credential,
        );
        let (id, kind) =
            (ConnectionId::new(now, rand::random()), ConnectionKind::Jwt(identity.clone().into()));
        let mut connection = Connection::new(id, name, kind, grant.credential, now);
        connection.zone = grant.zone.clone().unwrap_or(connection.zone);
        if let Some(former) = &claims.former_identity
            && let Some(former) = store.by_credential(&former.credential(tenant, key)).await?
        {
            return connection.carry_over(former.connection).ok_or(CallError::Unauthenticated);
        }
        Ok(connection)
    }

    fn entry(&self, connection: &Connection) -> ConnectionEntryFields {
        ConnectionEntryFields::new(&Principal::server(), connection, &self.stores.key)
    }
}

/// The caller is told nothing, so this is where an operator finds the cause.
fn rejected(why: JwtRejection) -> CallError {
    tracing::debug!(%why, "a token was not accepted as a JWT");
    CallError::Unauthenticated
}

fn description(claims: &JwtClaims, grant: &TokenPermissions) -> Digest {
    Digest::of(to_text(&(claims.person(), &grant.groups)))
}
