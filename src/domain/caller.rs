use super::{
    classification::Classification,
    connection::{Connection, Standing},
    name::TenantName,
    pass::{Pass, Proof},
    time::Time,
    user::User,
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
    /// The user whom the connection names as its owner.
    pub owner: Option<User>,
    /// Whether any call of the connection was ever held. Until one is, no approval can bear on it.
    pub has_been_held: bool,
}

impl Authority {
    #[cfg(test)]
    pub fn new(tenant: TenantName, version: Version, connection: Connection) -> Self {
        Self { tenant, version, connection, owner: None, has_been_held: false }
    }
    /// Whether the connection is live, and its owner, if it has one, is still an enabled `owner`.
    pub fn is_live(&self, now: Time) -> bool {
        self.connection.standing(now) == Standing::Live
            && (self.connection.owner.is_none()
                || self.owner.as_ref().is_some_and(User::may_own_connections))
    }
}

/// An agent whose credential passed check 1. All of it is derived from what the server has stored:
/// no part of a request but the credential goes into it.
#[derive(Debug)]
pub struct Caller {
    authority: Authority,
    clearance: Classification,
    /// `None` if it holds the connection's own credential.
    proof: Option<Proof>,
}

impl Caller {
    pub fn admit(authority: Authority, zones: &Zones, now: Time) -> Option<Self> {
        let clearance = zones.clearance(&authority.connection.zone);
        authority.is_live(now).then_some(Self { authority, clearance, proof: None })
    }

    /// This connection, on the terms of one token. `None` if the token is for another.
    pub fn bearing(&self, pass: Pass, zones: &Zones, now: Time) -> Option<Self> {
        if pass.credential != self.connection().credential {
            return None;
        }
        let mut authority = self.authority.clone();
        let connection = &mut authority.connection;
        connection.zone = pass.zone.unwrap_or_else(|| connection.zone.clone());
        connection.scopes = pass.scopes;
        connection.expires_at = connection.expires_at.into_iter().chain([pass.expires_at]).min();
        Some(Self { proof: Some(pass.proof), ..Self::admit(authority, zones, now)? })
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.proof.as_ref()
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

    pub fn has_been_held(&self) -> bool {
        self.authority.has_been_held
    }

    pub fn clearance(&self) -> Classification {
        self.clearance
    }

    pub fn may_hold(&self, data: Classification) -> bool {
        data <= self.clearance
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        fixtures::{connection, now, user},
        user::Role,
    };

    #[test]
    fn an_owned_connection_is_admitted_only_while_its_owner_is_an_enabled_owner() {
        let ada = user("ada");
        let is_admitted = |owner| {
            let connection = Connection { owner: Some(ada.name.clone()), ..connection("chat") };
            let authority = Authority {
                owner,
                ..Authority::new(TenantName::default(), Version(1), connection)
            };
            Caller::admit(authority, &Zones::default(), now()).is_some()
        };
        assert!(is_admitted(Some(ada.clone())));
        assert!(!is_admitted(Some(User { disabled_at: Some(now()), ..ada.clone() })));
        assert!(!is_admitted(Some(User { role: Role::Approver, ..ada.clone() })));
        assert!(!is_admitted(None));
    }
}
