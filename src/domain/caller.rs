use super::{
    classification::Classification,
    connection::{Connection, Standing},
    name::TenantName,
    time::Time,
    zone::Zones,
};

/// Counts the changes to a tenant's authority. A decision made on one version is committed only
/// while that version stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i64);

/// A connection as it stood at one version of its tenant's authority.
#[derive(Debug, Clone)]
pub struct Authority {
    pub tenant: TenantName,
    pub version: Version,
    pub connection: Connection,
}

/// An agent whose credential passed check 1. All of it is derived from what the server has stored:
/// no part of a request but the credential goes into it.
#[derive(Debug)]
pub struct Caller {
    authority: Authority,
    clearance: Classification,
}

impl Caller {
    pub fn admit(authority: Authority, zones: &Zones, now: Time) -> Option<Self> {
        let clearance = zones.clearance(&authority.connection.zone);
        (authority.connection.standing(now) == Standing::Live)
            .then_some(Self { authority, clearance })
    }

    /// A snapshot can outlast its credential.
    pub fn is_live(&self, now: Time) -> bool {
        self.connection().standing(now) == Standing::Live
    }

    pub fn tenant(&self) -> &TenantName {
        &self.authority.tenant
    }

    pub fn version(&self) -> Version {
        self.authority.version
    }

    pub fn connection(&self) -> &Connection {
        &self.authority.connection
    }

    pub fn clearance(&self) -> Classification {
        self.clearance
    }

    pub fn may_hold(&self, data: Classification) -> bool {
        data <= self.clearance
    }
}
