use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::jwt::JwtIdentity;
use super::role::Role;
use super::user::User;
use crate::domain::access::{Classification, FolderAccess, Grants, Groups, Scopes, Trust, Zones};
use crate::domain::primitives::{
    ClientId, ConnectionId, ConnectionName, Digest, Folder, Invalid, Principal, Time, UserName,
    ZoneName,
};

/// One agent credential, and what its holder may do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    pub id: ConnectionId,
    pub name: ConnectionName,
    pub kind: ConnectionKind,
    /// The digest by which a request finds this connection.
    pub credential: Digest,
    pub principal: Principal,
    pub zone: ZoneName,
    pub trust: Trust,
    pub scopes: Scopes,
    /// Whatever this connection writes is classified at least this high.
    pub write_floor: Classification,
    #[serde(default)]
    pub folders: FolderAccess,
    pub grants: Grants,
    /// A user of the same tenant. The connection works only while they may own one.
    pub owner: Option<UserName>,
    /// The client of the built-in authorization server that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<ClientId>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
    /// For a JWT, those of its latest token. They are only for humans to read: each token brings its own.
    #[serde(default, skip_serializing_if = "Groups::is_empty")]
    pub groups: Groups,
    /// A human chose this JWT's trust, so it does not follow a profile's upwards.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trust_set: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConnectionKind {
    Static,
    Key,
    /// An owner let an OAuth client in.
    Consent,
    /// An OAuth client that acts alone, by client credentials.
    Client,
    /// Its stored zone and scopes are only for humans to read: each token brings its own.
    Jwt(Arc<JwtIdentity>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConnectionStatus {
    Live,
    Expired,
    Revoked,
}

/// What a human may change on a connection. `None` leaves a setting as it is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConnectionEdit {
    pub zone: Option<ZoneName>,
    pub trust: Option<Trust>,
    pub write_floor: Option<Classification>,
    pub read_folders: Option<Vec<Folder>>,
    pub write_folders: Option<Vec<Folder>>,
}

impl Connection {
    /// A connection with the default settings: hosted, of middling trust, with every scope.
    pub fn new(
        id: ConnectionId,
        name: ConnectionName,
        kind: ConnectionKind,
        credential: Digest,
        now: Time,
    ) -> Self {
        let principal = match &kind {
            ConnectionKind::Static => Principal::of_static_token(),
            ConnectionKind::Key => Principal::of_key(&name),
            ConnectionKind::Consent | ConnectionKind::Client => Principal::of_client(&name),
            ConnectionKind::Jwt(identity) => identity.principal(),
        };
        Self {
            id,
            name,
            kind,
            credential,
            principal,
            zone: ZoneName::us_nexus(),
            trust: Trust::default(),
            scopes: Scopes::all(),
            write_floor: Classification::Public,
            folders: FolderAccess::default(),
            grants: Grants::default(),
            owner: None,
            client: None,
            created_at: now,
            expires_at: None,
            revoked_at: None,
            groups: Groups::default(),
            is_trust_set: false,
        }
    }

    /// With all that humans had set on `former`, which once stood for this connection among
    /// others. `None` if they had revoked it.
    pub fn carry_over(self, former: Self) -> Option<Self> {
        let Self { trust, write_floor, folders, grants, revoked_at, .. } = former;
        revoked_at.is_none().then_some(Self { trust, write_floor, folders, grants, ..self })
    }

    /// A name that a member chose could pose as another's, so their connections go by their own principal.
    pub fn owned_by(self, user: &User) -> Self {
        let is_named = user.sso.is_none() && user.roles.has(Role::Owner);
        let principal = if is_named { self.principal } else { user.principal() };
        Self { owner: Some(user.name.clone()), principal, ..self }
    }

    /// Who stands behind it, if anyone does.
    pub fn person(&self) -> Option<Principal> {
        let own = Some(self.principal.clone()).filter(Principal::is_person);
        own.or_else(|| self.owner.as_ref().map(Principal::of_user))
    }

    pub fn require_person(&self) -> Result<Principal, Invalid> {
        self.person().ok_or_else(|| {
            Invalid(format!(
                "`{}` has no owner and no subject, so no person stands behind it",
                self.name
            ))
        })
    }

    /// The trust that it has under a profile with this much.
    pub fn trust_under(&self, most: Trust) -> Trust {
        let is_own =
            self.identity().is_none() || self.is_trust_set || self.trust != Trust::default();
        if is_own { self.trust.min(most) } else { most }
    }

    pub fn identity(&self) -> Option<&JwtIdentity> {
        match &self.kind {
            ConnectionKind::Jwt(identity) => Some(identity),
            _ => None,
        }
    }

    pub fn status(&self, now: Time) -> ConnectionStatus {
        match (self.revoked_at, self.expires_at) {
            (Some(_), _) => ConnectionStatus::Revoked,
            (None, Some(end)) if end <= now => ConnectionStatus::Expired,
            _ => ConnectionStatus::Live,
        }
    }

    /// Why no human can choose its zone, if the config decides that.
    pub fn why_zone_is_fixed(&self) -> Option<Invalid> {
        let why = match self.kind {
            ConnectionKind::Static => "the static token's zone is `token_zone` in the config",
            ConnectionKind::Jwt(_) => {
                "a JWT's zone cannot be set; it follows its issuer's `sovereign` in the config"
            }
            ConnectionKind::Key | ConnectionKind::Consent | ConnectionKind::Client => return None,
        };
        Some(Invalid::new(why))
    }

    pub fn edited(mut self, change: ConnectionEdit, zones: &Zones) -> Result<Self, Invalid> {
        if let Some(zone) = change.zone.filter(|zone| *zone != self.zone) {
            zones.require(&zone)?;
            if let Some(why) = self.why_zone_is_fixed() {
                return Err(why);
            }
            self.zone = zone;
        }
        self.is_trust_set |= change.trust.is_some() && self.identity().is_some();
        self.trust = change.trust.unwrap_or(self.trust);
        self.write_floor = change.write_floor.unwrap_or(self.write_floor);
        self.folders.read = change.read_folders.unwrap_or(self.folders.read);
        self.folders.write = change.write_folders.unwrap_or(self.folders.write);
        Ok(self)
    }
}
