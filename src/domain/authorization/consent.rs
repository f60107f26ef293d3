//! What an owner may give a client.

use super::request::Request;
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

impl Request {
    /// Above `us-nexus`, the code must stay on the owner's machine or go where an operator said.
    pub fn admission(&self, zone: &ZoneName, zones: &Zones) -> Admission {
        if zones.clearance(zone) <= zones.clearance(&ZoneName::us_nexus()) {
            Admission::Open
        } else if self.way_back.redirect.is_loopback() || self.client.enrolment().is_some() {
            Admission::WithPassword
        } else {
            Admission::Closed
        }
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
