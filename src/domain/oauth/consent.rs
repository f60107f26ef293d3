//! What a user may give a client.

use super::{client::OAuthClient, redirect_uri::RedirectUri, request::AuthorizationRequest};
use crate::domain::access::{Trust, Zones};
use crate::domain::identity::{
    Connection, ConnectionKind, ConnectionList, ConnectionStatus, Human, Role,
};
use crate::domain::primitives::{
    ClientId, ConnectionId, ConnectionName, Invalid, UserName, ZoneName,
};

/// Leaves room for a number within a name's limit.
const SUGGESTED_BYTES: usize = 48;

/// The connection that the client is to be.
#[derive(Debug, Clone)]
pub enum ConsentConnectionChoice {
    New {
        name: ConnectionName,
        zone: ZoneName,
        trust: Trust,
    },
    /// It keeps its settings and grants, and its earlier holder is signed out.
    Earlier(ConnectionId),
}

/// What it takes to put a client in a zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ZoneReauthRequirement {
    NotNeeded,
    WithPassword,
    Forbidden,
}

/// The OAuth client that a connection was last given to.
#[derive(Debug, Clone)]
pub struct AuthorizedClient {
    pub id: ClientId,
    /// `None` for a client with a metadata document.
    pub client: Option<OAuthClient>,
    /// Where its code was sent. `None` once it is signed out, as it then needs a new consent.
    pub redirect: Option<RedirectUri>,
}

impl AuthorizedClient {
    fn may_rise(&self) -> bool {
        self.redirect.as_ref().is_none_or(RedirectUri::is_loopback)
            || self.client.as_ref().is_some_and(|client| client.registration().is_some())
    }
}

impl AuthorizationRequest {
    pub fn step_up(&self, zone: &ZoneName, zones: &Zones) -> ZoneReauthRequirement {
        let may_rise =
            self.redirect_target.redirect.is_loopback() || self.client.registration().is_some();
        ZoneReauthRequirement::to(zone, zones, may_rise)
    }

    /// The one of these `reusable` connections that this client had last. A client that registers
    /// anew is known by its name and redirect, but anyone can copy those, so not in a higher zone.
    pub fn own<'a>(
        &self,
        reusable: &'a [(Connection, AuthorizedClient)],
        zones: &Zones,
    ) -> Option<&'a Connection> {
        let looks_alike = |(connection, holder): &&(Connection, AuthorizedClient)| {
            self.step_up(&connection.zone, zones) == ZoneReauthRequirement::NotNeeded
                && self.looks_like(holder)
        };
        let same = reusable.iter().rfind(|(_, holder)| holder.id == self.client.id);
        same.or_else(|| reusable.iter().rfind(looks_alike)).map(|(connection, _)| connection)
    }

    /// No more than this client may have had before, in whatever zone.
    pub fn suggested_trust(
        &self,
        reusable: &[(Connection, AuthorizedClient)],
        usual: Trust,
    ) -> Trust {
        let earlier =
            reusable.iter().filter(|(_, it)| it.id == self.client.id || self.looks_like(it));
        earlier.map(|(connection, _)| connection.trust).fold(usual, Trust::min)
    }

    fn looks_like(&self, holder: &AuthorizedClient) -> bool {
        holder.client.as_ref().is_some_and(|then| {
            then.name == self.client.name
                && then.redirects.iter().any(|it| it.admits(&self.redirect_target.redirect))
        })
    }

    pub fn suggested_zone(&self) -> ZoneName {
        self.client.registration().map_or_else(ZoneName::us_nexus, |by_hand| by_hand.zone.clone())
    }

    /// What a connection's name starts with. In a team many connect the same client, so theirs
    /// start with their own name.
    pub fn name_stem(&self, owner: &Human) -> String {
        let in_a_team = owner.uses_sso() || owner.require(Role::Owner).is_err();
        let user = owner.user().filter(|_| in_a_team).map_or("", UserName::as_str);
        let mut stem = [user.split('@').next().unwrap_or_default(), &self.client.name]
            .map(|name| Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric())))
            .concat();
        stem.retain(|word| !word.is_empty());
        let mut stem = stem.join("-").to_lowercase();
        stem.truncate(SUGGESTED_BYTES);
        if stem.is_empty() { "client".to_owned() } else { stem }
    }

    /// An owner can hand on only what an earlier consent of their own made.
    pub fn reusable<'a>(
        &self,
        list: &'a ConnectionList,
        owner: &Human,
        zones: &Zones,
    ) -> Vec<&'a Connection> {
        let reusable = list.iter().filter(|(connection, status)| {
            *status == ConnectionStatus::Live
                && connection.kind == ConnectionKind::Consent
                && connection.owner.as_ref() == owner.user()
                && self.step_up(&connection.zone, zones) != ZoneReauthRequirement::Forbidden
        });
        reusable.map(|(connection, _)| connection).collect()
    }

    /// The connection as this client holds it.
    pub fn holding(&self, connection: Connection) -> Connection {
        Connection {
            scopes: self.scopes.clone(),
            client: Some(self.client.id.clone()),
            ..connection
        }
    }
}

impl ZoneReauthRequirement {
    /// Above `us-nexus`, the credential must stay on the owner's machine or go where an operator said.
    fn to(zone: &ZoneName, zones: &Zones, may_rise: bool) -> Self {
        match (zones.is_above_hosted(zone), may_rise) {
            (false, _) => Self::NotNeeded,
            (true, true) => Self::WithPassword,
            (true, false) => Self::Forbidden,
        }
    }

    /// Raising a connection's zone takes what a consent to that zone would have taken.
    pub fn of_move(
        connection: &Connection,
        holder: Option<&AuthorizedClient>,
        zone: &ZoneName,
        zones: &Zones,
    ) -> Self {
        let is_raised = zones.clearance(zone) > zones.clearance(&connection.zone);
        if is_raised && connection.why_zone_is_fixed().is_none() {
            Self::to(zone, zones, holder.is_none_or(AuthorizedClient::may_rise))
        } else {
            Self::NotNeeded
        }
    }

    pub fn needs_password(self) -> Result<bool, Invalid> {
        match self {
            Self::NotNeeded => Ok(false),
            Self::WithPassword => Ok(true),
            Self::Forbidden => Err(Invalid::new(
                "a zone above `us-nexus` is only for a client on this machine, or one that an \
                 owner has registered by hand",
            )),
        }
    }
}
