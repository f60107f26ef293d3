//! Making, changing and revoking a tenant's connections. No agent's door leads here.

use std::collections::HashMap;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::users::UserAdmin;
use crate::app::approvals::close_moot_requests;
use crate::app::retry::{AuthorityChangeError, require_version, retry_on_conflict};
use crate::app::stores::AuthorityStores;
use crate::domain::access::{AuthorityVersion, Grant, Marks, NamePattern, Scopes, Zones};
use crate::domain::decision::open_flow_warning;
use crate::domain::identity::{
    ConfiguredToken, Connection, ConnectionEdit, ConnectionKind, ConnectionList, ConnectionStatus,
    Human, JwtIssuer, NewCredential,
};
use crate::domain::ledger::{ConnectionEntryFields, Event};
use crate::domain::oauth::{AuthorizedClient, ZoneReauthRequirement};
use crate::domain::primitives::{
    ConnectionId, ConnectionName, Digest, Invalid, Principal, TenantName, Time, UserName, ZoneName,
};
use crate::domain::tools::Registry;
use crate::ports::Result;
use crate::ports::inbound::{AdminError, SignInApi};
use crate::ports::store::{Change, Commit};

pub struct ConnectionAdmin<'a> {
    pub stores: &'a AuthorityStores,
    pub zones: &'a Zones,
    pub tenant: &'a TenantName,
    /// Who is making the changes.
    pub by: Principal,
    /// The version at which they were admitted, if their leave depends on one.
    pub expected_version: Option<AuthorityVersion>,
}

pub struct NewApiKey {
    pub name: ConnectionName,
    pub settings: ConnectionEdit,
    pub scopes: Scopes,
    pub lifetime: Option<Duration>,
    pub owner: Option<UserName>,
}

impl<'a> ConnectionAdmin<'a> {
    /// Those of the human's own tenant, as they may change them.
    pub fn of(stores: &'a AuthorityStores, zones: &'a Zones, human: &'a Human) -> Self {
        let (tenant, by, expected_version) =
            (human.tenant(), human.principal().clone(), human.expected_version());
        Self { stores, zones, tenant, by, expected_version }
    }
    pub async fn list(&self) -> Result<(AuthorityVersion, ConnectionList)> {
        let (version, connections) = self.stores.identity.connections(self.tenant).await?;
        Ok((version, ConnectionList::new(connections, self.stores.clock.now())))
    }

    /// What `[flow]` leaves open to the tenant's connections as they are.
    pub async fn flow_warning(&self, registry: &Registry) -> Result<Option<String>> {
        let (_, list) = self.list().await?;
        let mut live = list.iter().filter(|(_, status)| *status == ConnectionStatus::Live);
        let has_sovereign =
            live.any(|(connection, _)| self.zones.is_above_hosted(&connection.zone));
        Ok(open_flow_warning(registry).filter(|_| has_sovereign))
    }

    /// The secret is returned this once, and stored nowhere.
    pub async fn create_key(
        &self,
        key: &NewApiKey,
    ) -> Result<(Connection, SecretString), AuthorityChangeError> {
        let issued = NewCredential::api_key(rand::random());
        let mut connection =
            (self.new_connection(key.name.clone(), ConnectionKind::Key, issued.digest))
                .edited(key.settings.clone(), self.zones)?;
        connection.scopes = key.scopes.clone();
        connection.expires_at = key.lifetime.map(|lifetime| connection.created_at.plus(lifetime));
        let connection = retry_on_conflict(|| async {
            let (version, list) = self.list().await?;
            list.require_free(&key.name)?;
            let owned =
                Connection { owner: self.owner(key.owner.as_ref()).await?, ..connection.clone() };
            self.record(version, &owned, Event::ConnectionCreated).await.map(|()| owned)
        })
        .await?;
        Ok((connection, issued.secret))
    }

    pub async fn edit(
        &self,
        name: &ConnectionName,
        change: &ConnectionEdit,
    ) -> Result<Connection, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let (version, list) = self.list().await?;
            let before = list.find(name)?;
            let after = before.clone().edited(change.clone(), self.zones)?;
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
    ) -> Result<bool, AuthorityChangeError> {
        let holder = self.holder(connection).await?;
        Ok(ZoneReauthRequirement::of_move(connection, holder.as_ref(), zone, self.zones)
            .needs_password()?)
    }

    pub async fn holder(&self, connection: &Connection) -> Result<Option<AuthorizedClient>> {
        let (Some(id), store) = (connection.client.clone(), &self.stores.oauth) else {
            return Ok(None);
        };
        let redirect = store.family_of(connection.id).await?.map(|it| it.redirect().clone());
        Ok(Some(AuthorizedClient { client: store.client(&id).await?, id, redirect }))
    }

    /// `None` clears the grant for exactly that glob.
    pub async fn grant(
        &self,
        name: &ConnectionName,
        pattern: &NamePattern,
        grant: Option<Grant>,
    ) -> Result<Connection, AuthorityChangeError> {
        self.change(name, Event::ConnectionChanged, |mut connection| {
            match grant {
                Some(grant) => connection.grants.set(pattern, grant),
                None => _ = connection.grants.remove(pattern)?,
            }
            Ok(connection)
        })
        .await
    }

    /// Those that have not lapsed.
    pub async fn marks(&self) -> Result<HashMap<ConnectionId, Marks>> {
        let mut marks = self.stores.identity.marks(self.tenant).await?;
        marks.retain(|_, marks| !marks.have_lapsed(self.stores.clock.now()));
        Ok(marks)
    }

    /// Returns the marks that were lifted. `shown` is when the newest that a page showed was set.
    pub async fn lift_marks(
        &self,
        name: &ConnectionName,
        shown: Option<Time>,
    ) -> Result<Marks, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let (version, list) = self.list().await?;
            require_version(self.expected_version, version)?;
            let connection = list.find(name)?;
            let marks = self.marks().await?.remove(&connection.id).unwrap_or_default();
            if shown.is_some() && marks.newest() > shown {
                return Err(Invalid::new(
                    "it has a new mark since you opened this page, so none was lifted",
                )
                .into());
            }
            if !marks.all.is_empty() {
                let lifted =
                    Commit::of(self.tenant, Event::lifted(self.by.clone(), connection, &marks));
                self.stores
                    .journal
                    .commit(lifted.at_version(version).with(Change::LiftMarks(connection.id)))
                    .await?;
            }
            Ok(marks)
        })
        .await
    }

    pub async fn revoke(&self, name: &ConnectionName) -> Result<Connection, AuthorityChangeError> {
        let revoked_at = Some(self.stores.clock.now());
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
    ) -> Result<ConnectionStatus, AuthorityChangeError> {
        let credential = token.stored_digest(&self.stores.key);
        let name = ConnectionName::of_static_token();
        retry_on_conflict(|| async {
            let (version, list) = self.list().await?;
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

    async fn change(
        &self,
        name: &ConnectionName,
        event: fn(ConnectionEntryFields) -> Event,
        edit: impl Fn(Connection) -> Result<Connection, Invalid>,
    ) -> Result<Connection, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let (version, list) = self.list().await?;
            let before = list.find(name)?;
            let after = edit(before.clone())?;
            if after != *before {
                self.record(version, &after, event).await?;
            }
            Ok(after)
        })
        .await
    }

    /// The name as its user spells it.
    async fn owner(
        &self,
        name: Option<&UserName>,
    ) -> Result<Option<UserName>, AuthorityChangeError> {
        let Some(name) = name else { return Ok(None) };
        let Self { stores, tenant, expected_version, .. } = *self;
        let users = UserAdmin { stores, tenant, by: self.by.clone(), expected_version };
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
        let now = self.stores.clock.now();
        Connection::new(ConnectionId::new(now, rand::random()), name, kind, credential, now)
    }

    async fn record(
        &self,
        expected_version: AuthorityVersion,
        connection: &Connection,
        event: fn(ConnectionEntryFields) -> Event,
    ) -> Result<(), AuthorityChangeError> {
        self.stores.journal.commit(self.saving(expected_version, connection, event)?).await?;
        close_moot_requests(self.stores, self.tenant, &[]).await;
        Ok(())
    }

    /// For a caller that has more to commit with it.
    pub fn saving(
        &self,
        expected_version: AuthorityVersion,
        connection: &Connection,
        event: fn(ConnectionEntryFields) -> Event,
    ) -> Result<Commit, AuthorityChangeError> {
        require_version(self.expected_version, expected_version)?;
        let state = ConnectionEntryFields::new(&self.by, connection, &self.stores.key);
        let change = Change::Connection(Box::new(connection.clone()));
        Ok(Commit::of(self.tenant, event(state)).at_version(expected_version).with(change))
    }
}

/// For a zone that a borrowed browser must not give.
pub async fn confirm_zone(
    sign_in: &dyn SignInApi,
    human: &Human,
    zone: &ZoneName,
    password: SecretString,
) -> Result<(), AdminError> {
    if password.expose_secret().is_empty() {
        return Err(Invalid(format!("the zone `{zone}` needs your password")).into());
    }
    sign_in.confirm_password(human, password).await
}
