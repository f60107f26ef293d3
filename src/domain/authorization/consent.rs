//! What an owner may give a client.

use super::{
    client::{Client, ClientId},
    redirect::Redirect,
    request::Request,
};
use crate::domain::{
    Invalid,
    connection::{Connection, ConnectionKind, Standing, Trust},
    id::ConnectionId,
    name::{ConnectionName, ZoneName},
    roster::Roster,
    user::Human,
    zone::Zones,
};

/// Leaves room for a number within a name's limit.
const SUGGESTED_BYTES: usize = 48;

/// The connection that the client is to be.
#[derive(Debug, Clone)]
pub enum Placement {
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
pub enum Admission {
    Open,
    WithPassword,
    Closed,
}

/// The OAuth client that a connection was last given to.
#[derive(Debug, Clone)]
pub struct Holder {
    pub id: ClientId,
    /// `None` for a client with a metadata document.
    pub client: Option<Client>,
    /// Where its code was sent. `None` once it is signed out, as it then needs a new consent.
    pub redirect: Option<Redirect>,
}

impl Holder {
    fn may_rise(&self) -> bool {
        self.redirect.as_ref().is_none_or(Redirect::is_loopback)
            || self.client.as_ref().is_some_and(|client| client.enrolment().is_some())
    }
}

impl Request {
    pub fn admission(&self, zone: &ZoneName, zones: &Zones) -> Admission {
        let may_rise = self.way_back.redirect.is_loopback() || self.client.enrolment().is_some();
        Admission::to(zone, zones, may_rise)
    }

    /// The one of these `reusable` connections that this client had last. A client that registers
    /// anew is known by its name and redirect, but anyone can copy those, so not in a higher zone.
    pub fn own<'a>(
        &self,
        reusable: &'a [(Connection, Holder)],
        zones: &Zones,
    ) -> Option<&'a Connection> {
        let looks_alike = |(connection, holder): &&(Connection, Holder)| {
            self.admission(&connection.zone, zones) == Admission::Open && self.looks_like(holder)
        };
        let same = reusable.iter().rfind(|(_, holder)| holder.id == self.client.id);
        same.or_else(|| reusable.iter().rfind(looks_alike)).map(|(connection, _)| connection)
    }

    /// No more than this client may have had before, in whatever zone.
    pub fn suggested_trust(&self, reusable: &[(Connection, Holder)]) -> Trust {
        let earlier =
            reusable.iter().filter(|(_, it)| it.id == self.client.id || self.looks_like(it));
        earlier.map(|(connection, _)| connection.trust).fold(Trust::default(), Trust::min)
    }

    fn looks_like(&self, holder: &Holder) -> bool {
        holder.client.as_ref().is_some_and(|then| {
            then.name == self.client.name
                && then.redirects.iter().any(|it| it.admits(&self.way_back.redirect))
        })
    }

    pub fn suggested_zone(&self) -> ZoneName {
        self.client.enrolment().map_or_else(ZoneName::us_nexus, |by_hand| by_hand.zone.clone())
    }

    /// The client's name as a connection's, numbered if that is taken.
    pub fn suggested_name(&self, roster: &Roster) -> Option<ConnectionName> {
        let words = self.client.name.split(|c: char| !c.is_ascii_alphanumeric());
        let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        stem.truncate(SUGGESTED_BYTES);
        let stem = if stem.is_empty() { "client".to_owned() } else { stem.to_lowercase() };
        let numbered = (2..100).map(|number| format!("{stem}-{number}"));
        let mut names = [stem.clone()].into_iter().chain(numbered).flat_map(|name| name.parse());
        names.find(|name| roster.require_free(name).is_ok())
    }

    /// An owner can hand on only what an earlier consent of their own made.
    pub fn reusable<'a>(
        &self,
        roster: &'a Roster,
        owner: &Human,
        zones: &Zones,
    ) -> Vec<&'a Connection> {
        let reusable = roster.iter().filter(|(connection, standing)| {
            *standing == Standing::Live
                && connection.kind == ConnectionKind::Consent
                && connection.owner.as_ref() == owner.user()
                && self.admission(&connection.zone, zones) != Admission::Closed
        });
        reusable.map(|(connection, _)| connection).collect()
    }

    /// The connection as this client holds it.
    pub fn holding(&self, connection: Connection, owner: &Human) -> Connection {
        Connection {
            scopes: self.scopes.clone(),
            client: Some(self.client.id.clone()),
            owner: owner.user().cloned(),
            ..connection
        }
    }
}

impl Admission {
    /// Above `us-nexus`, the credential must stay on the owner's machine or go where an operator said.
    fn to(zone: &ZoneName, zones: &Zones, may_rise: bool) -> Self {
        match (zones.is_above_hosted(zone), may_rise) {
            (false, _) => Self::Open,
            (true, true) => Self::WithPassword,
            (true, false) => Self::Closed,
        }
    }

    /// Raising a connection's zone takes what a consent to that zone would have taken.
    pub fn of_move(
        connection: &Connection,
        holder: Option<&Holder>,
        zone: &ZoneName,
        zones: &Zones,
    ) -> Self {
        let is_raised = zones.clearance(zone) > zones.clearance(&connection.zone);
        if is_raised && connection.why_zone_is_fixed().is_none() {
            Self::to(zone, zones, holder.is_none_or(Holder::may_rise))
        } else {
            Self::Open
        }
    }

    pub fn needs_password(self) -> Result<bool, Invalid> {
        match self {
            Self::Open => Ok(false),
            Self::WithPassword => Ok(true),
            Self::Closed => Err(Invalid::new(
                "a zone above `us-nexus` is only for a client on this machine, or one registered \
                 with `doorward client create`",
            )),
        }
    }
}
