use super::connection::{Connection, ConnectionStatus};
use super::token_permissions::{TokenPermissions, VerifiedToken};
use super::user::User;
use crate::domain::access::{AuthorityVersion, Classification, Marks, Zones};
use crate::domain::primitives::{TenantName, Time};

/// A connection as it stood at one version of its tenant's authority.
#[derive(Debug, Clone)]
pub struct ConnectionSnapshot {
    pub tenant: TenantName,
    pub version: AuthorityVersion,
    pub connection: Connection,
    /// The user whom the connection names as its owner.
    pub owner: Option<User>,
    /// Whether any call of the connection was ever held. Until one is, no approval can bear on it.
    pub has_been_held: bool,
    /// As stored, so they may have lapsed.
    pub marks: Marks,
}

impl ConnectionSnapshot {
    #[cfg(test)]
    pub fn new(tenant: TenantName, version: AuthorityVersion, connection: Connection) -> Self {
        Self {
            tenant,
            version,
            connection,
            owner: None,
            has_been_held: false,
            marks: Marks::default(),
        }
    }
    /// For showing what the connection's next call would meet.
    pub fn without_lapsed_marks(self, now: Time) -> Self {
        Self { marks: self.marks.unless_lapsed(now), ..self }
    }

    /// Whether the connection is live, and its owner, if it has one, is still an enabled `owner`.
    pub fn is_live(&self, now: Time) -> bool {
        self.connection.status(now) == ConnectionStatus::Live
            && (self.connection.owner.is_none()
                || self.owner.as_ref().is_some_and(User::may_own_connections))
    }
}

/// An agent whose credential passed check 1. All of it is derived from what the server has stored:
/// no part of a request but the credential goes into it.
#[derive(Debug)]
pub struct Caller {
    snapshot: ConnectionSnapshot,
    clearance: Classification,
    /// `None` if it holds the connection's own credential.
    proof: Option<VerifiedToken>,
}

impl Caller {
    pub fn admit(snapshot: ConnectionSnapshot, zones: &Zones, now: Time) -> Option<Self> {
        let clearance = zones.clearance(&snapshot.connection.zone);
        snapshot.is_live(now).then_some(Self { snapshot, clearance, proof: None })
    }

    /// This connection, on the terms of one token. `None` if the token is for another.
    pub fn with_token(&self, grant: TokenPermissions, zones: &Zones, now: Time) -> Option<Self> {
        if grant.credential != self.connection().credential {
            return None;
        }
        let mut snapshot = self.snapshot.clone();
        let connection = &mut snapshot.connection;
        connection.zone = grant.zone.unwrap_or_else(|| connection.zone.clone());
        connection.scopes = grant.scopes;
        connection.expires_at = connection.expires_at.into_iter().chain([grant.expires_at]).min();
        Some(Self { proof: Some(grant.proof), ..Self::admit(snapshot, zones, now)? })
    }

    pub fn proof(&self) -> Option<&VerifiedToken> {
        self.proof.as_ref()
    }

    /// A snapshot can outlast its credential.
    pub fn is_live(&self, now: Time) -> bool {
        self.connection().status(now) == ConnectionStatus::Live
    }

    pub fn tenant(&self) -> &TenantName {
        &self.snapshot.tenant
    }

    pub fn version(&self) -> AuthorityVersion {
        self.snapshot.version
    }

    pub fn connection(&self) -> &Connection {
        &self.snapshot.connection
    }

    pub fn has_been_held(&self) -> bool {
        self.snapshot.has_been_held
    }

    pub fn marks(&self) -> &Marks {
        &self.snapshot.marks
    }

    /// As it would be in a zone that is cleared no higher than `limit`.
    pub fn cleared_up_to(&self, limit: Classification) -> Self {
        let (snapshot, proof) = (self.snapshot.clone(), self.proof.clone());
        Self { snapshot, clearance: self.clearance.min(limit), proof }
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
    use crate::domain::identity::user::Role;
    use crate::domain::testing::fixtures::{connection, now, user};

    #[test]
    fn an_owned_connection_is_admitted_only_while_its_owner_is_an_enabled_owner() {
        let ada = user("ada");
        let is_admitted = |owner| {
            let connection = Connection { owner: Some(ada.name.clone()), ..connection("chat") };
            let snapshot = ConnectionSnapshot {
                owner,
                ..ConnectionSnapshot::new(TenantName::default(), AuthorityVersion(1), connection)
            };
            Caller::admit(snapshot, &Zones::default(), now()).is_some()
        };
        assert!(is_admitted(Some(ada.clone())));
        assert!(!is_admitted(Some(User { disabled_at: Some(now()), ..ada.clone() })));
        assert!(!is_admitted(Some(User { role: Role::Approver, ..ada.clone() })));
        assert!(!is_admitted(None));
    }
}
