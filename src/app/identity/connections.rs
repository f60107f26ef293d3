//! Making, changing and revoking a tenant's connections. No agent's door leads here.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::users::UserAdmin;
use crate::app::approvals::close_moot_requests;
use crate::app::retry::{AuthorityChangeError, require_version, retry_on_conflict};
use crate::app::stores::AuthorityStores;
use crate::domain::access::{
    AuthorityVersion, Grant, Marks, NamePattern, Scopes, ToolAccess, Zones,
};
use crate::domain::decision::open_flow_warning;
use crate::domain::identity::{
    Connection, ConnectionEdit, ConnectionKind, ConnectionList, Human, NewCredential, User,
};
use crate::domain::ledger::{ConnectionEntryFields, EarlierSettings, Event};
use crate::domain::oauth::{AuthorizedClient, ZoneReauthRequirement};
use crate::domain::primitives::{
    ConnectionId, ConnectionName, Digest, Invalid, Principal, TenantName, Time, UserName, ZoneName,
};
use crate::domain::tools::Registry;
use crate::ports::Result;
use crate::ports::inbound::{AdminError, SignInApi};
use crate::ports::store::{Change, Commit, ConnectionQuery};

const KEY_ALREADY_MADE: &str =
    "this form has made its key before, and a key is not shown again; fill it in anew";
const REPEAT_WINDOW: Duration = Duration::from_secs(120);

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
    /// A secret that the key is made from, so that a request which is repeated at once gets the same key.
    pub entropy: Option<Digest>,
}

impl NewApiKey {
    /// With every default.
    pub fn named(name: ConnectionName) -> Self {
        let (settings, scopes) = (ConnectionEdit::default(), Scopes::all());
        Self { name, settings, scopes, lifetime: None, owner: None, entropy: None }
    }
}

impl<'a> ConnectionAdmin<'a> {
    /// Those of the human's own tenant, as they may change them.
    pub fn of(stores: &'a AuthorityStores, zones: &'a Zones, human: &'a Human) -> Self {
        let (tenant, by, expected_version) =
            (human.tenant(), human.principal().clone(), human.expected_version());
        Self { stores, zones, tenant, by, expected_version }
    }
    /// The whole tenant's, for the few changes that touch many.
    pub async fn list(&self) -> Result<(AuthorityVersion, ConnectionList)> {
        let (version, connections) = self.stores.identity.connections(self.tenant).await?;
        Ok((version, ConnectionList::new(connections, self.stores.clock.now())))
    }

    pub async fn matching(
        &self,
        query: &ConnectionQuery,
    ) -> Result<(AuthorityVersion, ConnectionList)> {
        let version = self.stores.identity.version(self.tenant).await?;
        let found = self.stores.identity.find_connections(self.tenant, query).await?;
        let connections = found.into_iter().rev().map(|it| it.connection).collect();
        Ok((version, ConnectionList::new(connections, self.stores.clock.now())))
    }

    /// All that have had this name.
    pub async fn named(&self, name: &ConnectionName) -> Result<(AuthorityVersion, ConnectionList)> {
        self.matching(&ConnectionQuery::named(name)).await
    }

    pub async fn require_below_limit(&self, human: &Human) -> Result<(), AuthorityChangeError> {
        let own =
            ConnectionQuery { is_revoked: Some(false), ..ConnectionQuery::of(human.principal()) };
        if let Some(most) = human.max_connections()
            && self.matching(&own).await?.1.live().count() >= most
        {
            let why = format!("a member may have {most} live connections; revoke one first");
            return Err(Invalid(why).into());
        }
        Ok(())
    }

    /// What `[flow]` leaves open to the tenant's connections as they are.
    pub async fn flow_warning(&self, registry: &Registry) -> Result<Option<String>> {
        let Some(warning) = open_flow_warning(registry) else { return Ok(None) };
        for (zone, _) in self.zones.iter().filter(|(zone, _)| self.zones.is_above_hosted(zone)) {
            let (zone, is_revoked) = (Some(zone.clone()), Some(false));
            let latest = ConnectionQuery {
                zone,
                is_revoked,
                limit: Some(100),
                ..ConnectionQuery::default()
            };
            if self.matching(&latest).await?.1.live().next().is_some() {
                return Ok(Some(warning));
            }
        }
        Ok(None)
    }

    /// The secret is returned this once, and stored nowhere.
    pub async fn create_key(
        &self,
        key: &NewApiKey,
    ) -> Result<(Connection, SecretString), AuthorityChangeError> {
        let issued = NewCredential::api_key(key.entropy.map_or_else(rand::random, |it| it.0));
        let mut connection =
            (self.new_connection(key.name.clone(), ConnectionKind::Key, issued.digest))
                .edited(key.settings.clone(), self.zones)?;
        connection.scopes = key.scopes.clone();
        connection.expires_at = key.lifetime.map(|lifetime| connection.created_at.plus(lifetime));
        let connection = retry_on_conflict(|| async {
            let (version, list) = self.named(&key.name).await?;
            if let Some(made) = self.stores.identity.by_credential(&issued.digest).await? {
                let now = self.stores.clock.now();
                let is_repeat =
                    made.is_live(now) && now < made.connection.created_at.plus(REPEAT_WINDOW);
                let why = || Invalid::new(KEY_ALREADY_MADE);
                return Ok(is_repeat.then_some(made.connection).ok_or_else(why)?);
            }
            list.require_free(&key.name)?;
            let owned = self
                .owner(key.owner.as_ref())
                .await?
                .iter()
                .fold(connection.clone(), Connection::owned_by);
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
            let (version, list) = self.named(name).await?;
            let before = list.find(name)?;
            let after = before.clone().edited(change.clone(), self.zones)?;
            self.needs_password(before, &after.zone).await?;
            if after != *before {
                self.record_change(version, [before, &after], Event::ConnectionChanged).await?;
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
        let family = store.family_of(connection.id).await?;
        let redirect = family
            .filter(|it| self.stores.clock.now() < it.expires_at)
            .map(|it| it.redirect().clone());
        Ok(Some(AuthorizedClient { client: store.client(&id).await?, id, redirect }))
    }

    pub async fn set_access(
        &self,
        name: &ConnectionName,
        tool: &NamePattern,
        access: ToolAccess,
    ) -> Result<Connection, AuthorityChangeError> {
        self.change(name, Event::ConnectionChanged, |mut connection| {
            connection.grants.set_access(tool, access);
            Ok(connection)
        })
        .await
    }

    /// `None` clears the grant for exactly that glob.
    pub async fn grant(
        &self,
        name: &ConnectionName,
        pattern: &NamePattern,
        grant: Option<Grant>,
    ) -> Result<Connection, AuthorityChangeError> {
        self.change(name, Event::ConnectionChanged, |mut connection| {
            connection.grants.change(pattern, grant).map(|()| connection)
        })
        .await
    }

    /// Returns the marks that were lifted. `shown` is when the newest that a page showed was set.
    pub async fn lift_marks(
        &self,
        name: &ConnectionName,
        shown: Option<Time>,
    ) -> Result<Marks, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let (version, list) = self.named(name).await?;
            require_version(self.expected_version, version)?;
            let connection = list.find(name)?;
            let found = self.stores.identity.by_id(self.tenant, connection.id).await?;
            let marks =
                found.map(|it| it.marks.unless_lapsed(self.stores.clock.now())).unwrap_or_default();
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

    async fn change(
        &self,
        name: &ConnectionName,
        event: fn(ConnectionEntryFields) -> Event,
        edit: impl Fn(Connection) -> Result<Connection, Invalid>,
    ) -> Result<Connection, AuthorityChangeError> {
        retry_on_conflict(|| async {
            let (version, list) = self.named(name).await?;
            let before = list.find(name)?;
            let after = edit(before.clone())?;
            if after != *before {
                self.record_change(version, [before, &after], event).await?;
            }
            Ok(after)
        })
        .await
    }

    async fn owner(&self, name: Option<&UserName>) -> Result<Option<User>, AuthorityChangeError> {
        let Some(name) = name else { return Ok(None) };
        let Self { stores, tenant, expected_version, .. } = *self;
        let users = UserAdmin { stores, tenant, by: self.by.clone(), expected_version };
        let user = users.enabled(name).await?.user;
        if !user.may_own_connections() {
            let why = format!(
                "`{name}` is {} as {}, and only an `owner` or a `member` can own a connection",
                user.status(),
                user.roles
            );
            return Err(Invalid(why).into());
        }
        Ok(Some(user))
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

    async fn record_change(
        &self,
        version: AuthorityVersion,
        [before, after]: [&Connection; 2],
        event: fn(ConnectionEntryFields) -> Event,
    ) -> Result<(), AuthorityChangeError> {
        let before = Some(EarlierSettings::of(before, after).into());
        self.record(version, after, |state| event(ConnectionEntryFields { before, ..state })).await
    }

    pub(super) async fn record(
        &self,
        expected_version: AuthorityVersion,
        connection: &Connection,
        event: impl FnOnce(ConnectionEntryFields) -> Event,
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
        event: impl FnOnce(ConnectionEntryFields) -> Event,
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
    if password.expose_secret().is_empty() && !human.uses_sso() && !human.is_confirmed() {
        return Err(Invalid(format!("the zone `{zone}` needs your password")).into());
    }
    sign_in.confirm_password(human, password).await
}
