use std::sync::Arc;

use super::connection::{Connection, ConnectionStatus};
use super::person_limits::PersonLimits;
use super::user::{NoProfile, User};
use crate::domain::access::{AuthorityVersion, Marks, Profile, TenantProfiles};
use crate::domain::primitives::{TenantName, Time};

/// A connection as it stood at one version of its tenant's authority.
#[derive(Debug, Clone)]
pub struct ConnectionSnapshot {
    pub tenant: TenantName,
    pub version: AuthorityVersion,
    pub connection: Connection,
    /// The user who stands behind it: its owner, or the one with the subject of its JWTs.
    pub user: Option<User>,
    pub limits: PersonLimits,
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
            user: None,
            limits: PersonLimits::default(),
            has_been_held: false,
            marks: Marks::default(),
        }
    }
    /// For showing what the connection's next call would meet.
    pub fn without_lapsed_marks(self, now: Time) -> Self {
        Self { marks: self.marks.unless_lapsed(now), ..self }
    }

    pub fn status(&self, now: Time) -> ConnectionStatus {
        match self.limits.revoked_at {
            Some(_) => ConnectionStatus::Revoked,
            None => self.connection.status(now),
        }
    }

    /// Whether it has an owner who may no longer own it.
    pub fn is_orphaned(&self) -> bool {
        self.connection.owner.is_some()
            && !self.user.as_ref().is_some_and(User::may_own_connections)
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.status(now) == ConnectionStatus::Live && !self.is_orphaned()
    }

    pub fn profile(&self, profiles: &TenantProfiles) -> Result<Option<Arc<Profile>>, NoProfile> {
        match self.owner() {
            Some(owner) => owner.profile(&self.tenant, profiles),
            None => Ok(profiles.matching(&self.tenant, &self.connection.groups)),
        }
    }

    pub(super) fn owner(&self) -> Option<&User> {
        self.user.as_ref().filter(|_| self.connection.owner.is_some())
    }
}
