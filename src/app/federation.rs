//! Callers whom another authorization server vouches for.

use std::sync::Arc;

use super::records::Records;
use crate::{
    domain::{
        connection::{Connection, ConnectionKind},
        id::ConnectionId,
        jwt::{Rejection, claims::Claims, issuer::Issuers},
        ledger::entry::{ConnectionState, Event},
        name::{ConnectionName, Principal, TenantName},
        pass::Pass,
    },
    ports::{
        agent_gate::Denied,
        journal::{Change, Commit},
        token_verifier::{TokenVerifier, Unverified},
    },
};

pub struct Federation {
    pub records: Records,
    pub issuers: Issuers,
    pub verifier: Arc<dyn TokenVerifier>,
}

impl Federation {
    pub async fn verify(&self, token: &str) -> Result<Arc<Claims>, Denied> {
        self.verifier.verify(token).await.map(Arc::new).map_err(|fault| match fault {
            Unverified::Rejected(why) => rejected(why),
            Unverified::Unavailable(_) => Denied::Unverifiable,
        })
    }

    pub fn honour(&self, claims: &Arc<Claims>) -> Result<(&TenantName, Pass), Denied> {
        self.issuers.honour(claims, &self.records.key, self.records.clock.now()).map_err(rejected)
    }

    /// Makes the connection that `pass` opens, unless there is one, even a revoked one.
    pub async fn enrol(
        &self,
        tenant: &TenantName,
        claims: &Claims,
        pass: &Pass,
    ) -> Result<(), Denied> {
        let Records { authority, clock, key, .. } = &self.records;
        if authority.by_credential(&pass.credential).await?.is_some() {
            return Ok(());
        }
        let (identity, now) = (&claims.identity, clock.now());
        let id = ConnectionId::new(now, rand::random());
        let name =
            ConnectionName::of_subject(claims.nickname(), &identity.client, &pass.credential);
        let kind = ConnectionKind::Jwt(Arc::new(identity.clone()));
        let mut connection = Connection::new(id, name, kind, pass.credential, now);
        connection.zone = pass.zone.clone().unwrap_or(connection.zone);
        if let Some(former) = &claims.former_identity
            && let Some(former) = authority.by_credential(&former.credential(tenant, key)).await?
        {
            connection = connection.succeeding(former.connection).ok_or(Denied::Unauthenticated)?;
        }
        let state = ConnectionState::new(&Principal::server(), &connection, key);
        let commit = Commit::of(tenant, Event::ConnectionCreated(state));
        self.records.commit_once(commit.with(Change::Newcomer(Box::new(connection)))).await?;
        Ok(())
    }
}

/// The caller is told nothing, so this is where an operator finds the cause.
fn rejected(why: Rejection) -> Denied {
    tracing::debug!(%why, "a token was not accepted as a JWT");
    Denied::Unauthenticated
}
