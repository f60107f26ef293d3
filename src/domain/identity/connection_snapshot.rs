use std::sync::Arc;

use super::connection::{Connection, ConnectionStatus};
use super::person_limits::PersonLimits;
use super::user::{NoProfile, User, UserStatus};
use crate::domain::access::{AuthorityVersion, Groups, Marks, Profile, TenantProfiles};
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

    /// Whether its owner may no longer own it, or the provider no longer vouches for its subject.
    pub fn is_orphaned(&self) -> bool {
        match self.connection.owner {
            Some(_) => !self.user.as_ref().is_some_and(User::may_own_connections),
            None => self.user.as_ref().is_some_and(|user| user.status() != UserStatus::Enabled),
        }
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.status(now) == ConnectionStatus::Live && !self.is_orphaned()
    }

    /// A user cannot leave their profile behind by getting a token with fewer groups.
    pub fn profile(&self, profiles: &TenantProfiles) -> Result<Option<Arc<Profile>>, NoProfile> {
        match (profiles.matching(&self.tenant, self.groups()), &self.user) {
            (None, Some(user)) => user.profile(&self.tenant, profiles),
            (matching, _) => Ok(matching),
        }
    }

    /// Those of its token if that names any, and else its user's.
    pub(super) fn groups(&self) -> &Groups {
        let own = &self.connection.groups;
        self.user.as_ref().filter(|_| own.is_empty()).map_or(own, |user| &user.groups)
    }
}
