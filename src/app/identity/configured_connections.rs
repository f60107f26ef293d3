//! Keeping the connections that the config decides in line with it.

use super::connections::ConnectionAdmin;
use crate::app::retry::{AuthorityChangeError, retry_on_conflict};
use crate::domain::identity::{
    ConfiguredToken, Connection, ConnectionKind, ConnectionStatus, JwtIssuer,
};
use crate::domain::ledger::Event;
use crate::domain::primitives::{ConnectionName, ZoneName};

impl ConnectionAdmin<'_> {
    /// Brings the connection `static` in line with the config. A new token takes over the old one's
    /// settings; a token that was revoked stays revoked.
    pub async fn adopt_static_token(
        &self,
        token: &ConfiguredToken,
        zone: &ZoneName,
    ) -> Result<ConnectionStatus, AuthorityChangeError> {
        let credential = token.stored_digest(&self.stores.key);
        let name = ConnectionName::of_static_token();
        retry_on_conflict(|| async {
            let (version, list) = self.named(&name).await?;
            if list.has_revoked(&credential) {
                return Ok(ConnectionStatus::Revoked);
            }
            let known = list.find(&name).ok();
            let fresh = || self.new_connection(name.clone(), ConnectionKind::Static, credential);
            let wanted = Connection {
                credential,
                zone: zone.clone(),
                ..known.cloned().unwrap_or_else(fresh)
            };
            match known {
                None => self.record(version, &wanted, Event::ConnectionCreated).await?,
                Some(known) if *known == wanted => {}
                Some(_) => self.record(version, &wanted, Event::ConnectionChanged).await?,
            }
            Ok(ConnectionStatus::Live)
        })
        .await
    }

    /// Brings the zone that this issuer's connections show in line with the config. No request
    /// waits for it or depends on it, but the ledger and whoever lists them should not be misled.
    pub async fn follow_issuer(&self, issuer: &JwtIssuer) -> Result<(), AuthorityChangeError> {
        let moved = |connection: &Connection| issuer.rezoned(connection);
        let (_, list) = self.list().await?;
        let stale: Vec<_> = list.iter().filter_map(|(connection, _)| moved(connection)).collect();
        for Connection { credential, .. } in stale {
            retry_on_conflict(|| async {
                let found = self.stores.identity.by_credential(&credential).await?;
                match found.and_then(|found| Some((found.version, moved(&found.connection)?))) {
                    Some((version, to)) => {
                        self.record(version, &to, Event::ConnectionChanged).await
                    }
                    None => Ok(()),
                }
            })
            .await?;
        }
        Ok(())
    }
}
