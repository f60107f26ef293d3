//! Making, changing and revoking a tenant's connections. No agent's door leads here.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::{
    closing::close_moot_requests,
    records::{ChangeError, Records, require_basis, until_uncontested},
    users::Users,
};
use crate::{
    domain::{
        Invalid,
        authorization::consent::{Admission, Holder},
        caller::Version,
        connection::{Adjustment, Connection, ConnectionKind, Standing},
        credential::{ConfiguredToken, Issued},
        digest::Digest,
        id::ConnectionId,
        jwt::issuer::Issuer,
        ledger::entry::{ConnectionState, Event},
        name::{ConnectionName, Principal, TenantName, UserName, ZoneName},
        policy::{grant::Grant, pattern::Pattern},
        roster::Roster,
        scope::Scopes,
        user::Human,
        zone::Zones,
    },
    ports::{
        Unavailable,
        console::Setback,
        journal::{Change, Commit},
        sign_in_gate::SignInGate,
    },
};

pub struct Connections<'a> {
    pub records: &'a Records,
    pub zones: &'a Zones,
    pub tenant: &'a TenantName,
    /// Who is making the changes.
    pub by: Principal,
    /// The version at which they were admitted, if their leave depends on one.
    pub basis: Option<Version>,
}

pub struct NewKey {
    pub name: ConnectionName,
    pub settings: Adjustment,
    pub scopes: Scopes,
    pub lifetime: Option<Duration>,
    pub owner: Option<UserName>,
}

impl<'a> Connections<'a> {
    /// Those of the human's own tenant, as they may change them.
    pub fn of(records: &'a Records, zones: &'a Zones, human: &'a Human) -> Self {
        let (tenant, by, basis) = (human.tenant(), human.principal().clone(), human.basis());
        Self { records, zones, tenant, by, basis }
    }
    pub async fn roster(&self) -> Result<(Version, Roster), Unavailable> {
        let (version, connections) = self.records.authority.connections(self.tenant).await?;
        Ok((version, Roster::new(connections, self.records.clock.now())))
    }

    /// The secret is returned this once, and stored nowhere.
    pub async fn create_key(
        &self,
        key: &NewKey,
    ) -> Result<(Connection, SecretString), ChangeError> {
        let issued = Issued::api_key(rand::random());
        let mut connection =
            (self.new_connection(key.name.clone(), ConnectionKind::Key, issued.digest))
                .adjusted(key.settings.clone(), self.zones)?;
        connection.scopes = key.scopes.clone();
        connection.expires_at = key.lifetime.map(|lifetime| connection.created_at.plus(lifetime));
        let connection = until_uncontested(|| async {
            let (version, roster) = self.roster().await?;
            roster.require_free(&key.name)?;
            let owned =
                Connection { owner: self.owner(key.owner.as_ref()).await?, ..connection.clone() };
            self.record(version, &owned, Event::ConnectionCreated).await.map(|()| owned)
        })
        .await?;
        Ok((connection, issued.secret))
    }

    pub async fn adjust(
        &self,
        name: &ConnectionName,
        change: &Adjustment,
    ) -> Result<Connection, ChangeError> {
        until_uncontested(|| async {
            let (version, roster) = self.roster().await?;
            let before = roster.find(name)?;
            let after = before.clone().adjusted(change.clone(), self.zones)?;
            self.needs_password(before, &after.zone).await?;
            if after != *before {
                self.record(version, &after, Event::ConnectionChanged).await?;
            }
            Ok(after)
        })
        .await
    }

    /// Whether a browser needs the password to move it to this zone. It is an error if nobody may.
    pub async fn needs_password(
        &self,
        connection: &Connection,
        zone: &ZoneName,
    ) -> Result<bool, ChangeError> {
        let holder = self.holder(connection).await?;
        Ok(Admission::of_move(connection, holder.as_ref(), zone, self.zones).needs_password()?)
    }

    pub async fn holder(&self, connection: &Connection) -> Result<Option<Holder>, Unavailable> {
        let (Some(id), store) = (connection.client.clone(), &self.records.authorizations) else {
            return Ok(None);
        };
        let redirect = store.family_of(connection.id).await?.map(|it| it.redirect().clone());
        Ok(Some(Holder { client: store.client(&id).await?, id, redirect }))
    }

    /// `None` clears the grant for exactly that glob.
    pub async fn grant(
        &self,
        name: &ConnectionName,
        pattern: &Pattern,
        grant: Option<Grant>,
    ) -> Result<Connection, ChangeError> {
        self.change(name, Event::ConnectionChanged, |mut connection| {
            match grant {
                Some(grant) => connection.grants.set(pattern, grant),
                None => _ = connection.grants.remove(pattern)?,
            }
            Ok(connection)
        })
        .await
    }

    pub async fn revoke(&self, name: &ConnectionName) -> Result<Connection, ChangeError> {
        let revoked_at = Some(self.records.clock.now());
        self.change(name, Event::ConnectionRevoked, |connection| {
            Ok(Connection { revoked_at, ..connection })
        })
        .await
    }

    /// Brings the connection `static` in line with the config. A new token takes over the old one's
    /// settings; a token that was revoked stays revoked.
    pub async fn adopt_static_token(
        &self,
        token: &ConfiguredToken,
        zone: &ZoneName,
    ) -> Result<Standing, ChangeError> {
        let credential = token.stored_digest(&self.records.key);
        let name = ConnectionName::of_static_token();
        until_uncontested(|| async {
            let (version, roster) = self.roster().await?;
            if roster.has_revoked(&credential) {
                return Ok(Standing::Revoked);
            }
            let known = roster.find(&name).ok();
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
            Ok(Standing::Live)
        })
        .await
    }

    /// Brings the zone that this issuer's connections show in line with the config. No request
    /// waits for it or depends on it, but the ledger and whoever lists them should not be misled.
    pub async fn follow_issuer(&self, issuer: &Issuer) -> Result<(), ChangeError> {
        let moved = |connection: &Connection| issuer.rezoned(connection);
        let (_, roster) = self.roster().await?;
        let stale: Vec<_> = roster.iter().filter_map(|(connection, _)| moved(connection)).collect();
        for Connection { credential, .. } in stale {
            until_uncontested(|| async {
                let found = self.records.authority.by_credential(&credential).await?;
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

    async fn change(
        &self,
        name: &ConnectionName,
        event: fn(ConnectionState) -> Event,
        edit: impl Fn(Connection) -> Result<Connection, Invalid>,
    ) -> Result<Connection, ChangeError> {
        until_uncontested(|| async {
            let (version, roster) = self.roster().await?;
            let before = roster.find(name)?;
            let after = edit(before.clone())?;
            if after != *before {
                self.record(version, &after, event).await?;
            }
            Ok(after)
        })
        .await
    }

    /// The name as its user spells it.
    async fn owner(&self, name: Option<&UserName>) -> Result<Option<UserName>, ChangeError> {
        let Some(name) = name else { return Ok(None) };
        let users = Users {
            records: self.records,
            tenant: self.tenant,
            by: self.by.clone(),
            basis: self.basis,
        };
        let user = users.enabled(name).await?.user;
        if !user.may_own_connections() {
            let why =
                format!("`{name}` is an {}, and only an `owner` can own a connection", user.role);
            return Err(Invalid(why).into());
        }
        Ok(Some(user.name))
    }

    pub fn new_connection(
        &self,
        name: ConnectionName,
        kind: ConnectionKind,
        credential: Digest,
    ) -> Connection {
        let now = self.records.clock.now();
        Connection::new(ConnectionId::new(now, rand::random()), name, kind, credential, now)
    }

    async fn record(
        &self,
        basis: Version,
        connection: &Connection,
        event: fn(ConnectionState) -> Event,
    ) -> Result<(), ChangeError> {
        self.records.journal.commit(self.saving(basis, connection, event)?).await?;
        close_moot_requests(self.records, self.tenant, &[]).await;
        Ok(())
    }

    /// For a caller that has more to commit with it.
    pub fn saving(
        &self,
        basis: Version,
        connection: &Connection,
        event: fn(ConnectionState) -> Event,
    ) -> Result<Commit, ChangeError> {
        require_basis(self.basis, basis)?;
        let state = ConnectionState::new(&self.by, connection, &self.records.key);
        let change = Change::Connection(Box::new(connection.clone()));
        Ok(Commit::of(self.tenant, event(state)).based_on(basis).with(change))
    }
}

/// For a zone that a borrowed browser must not give.
pub async fn confirm_zone(
    sign_in: &dyn SignInGate,
    human: &Human,
    zone: &ZoneName,
    password: SecretString,
) -> Result<(), Setback> {
    if password.expose_secret().is_empty() {
        return Err(Invalid(format!("the zone `{zone}` needs your password")).into());
    }
    sign_in.confirm_password(human, password).await
}
