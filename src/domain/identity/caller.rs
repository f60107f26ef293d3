use std::sync::Arc;

use super::connection::{Connection, ConnectionStatus};
use super::connection_snapshot::ConnectionSnapshot;
use super::token_permissions::{TokenPermissions, VerifiedToken};
use super::user::User;
use crate::domain::access::{
    AuthorityVersion, Classification, Grants, Groups, Marks, Profile, TenantProfiles, Zones,
};
use crate::domain::primitives::{Principal, TenantName, Time, UserName};

/// What the config says that a stored connection is worth.
#[derive(Debug, Clone, Default)]
pub struct AdmissionRules {
    pub zones: Zones,
    pub profiles: TenantProfiles,
}

/// An agent whose credential passed check 1. All of it is derived from what the server has stored:
/// no part of a request but the credential goes into it.
#[derive(Debug, Clone)]
pub struct Caller {
    snapshot: ConnectionSnapshot,
    /// The snapshot's, within its profile and its person's limits.
    connection: Connection,
    profile: Option<Arc<Profile>>,
    clearance: Classification,
    /// `None` if it holds the connection's own credential.
    proof: Option<VerifiedToken>,
}

impl Caller {
    pub fn admit(snapshot: ConnectionSnapshot, rules: &AdmissionRules, now: Time) -> Option<Self> {
        let AdmissionRules { zones, profiles } = rules;
        let profile = snapshot.profile(profiles).ok().filter(|_| snapshot.is_live(now))?;
        let (mut connection, limits) = (snapshot.connection.clone(), &snapshot.limits);
        let mut clearance = zones.clearance(&connection.zone);
        if let Some(profile) = &profile {
            connection.trust = connection.trust_under(profile.trust);
            connection.folders.keep_within(&profile.folders);
            if profile.zone.is_some() || connection.identity().is_none() {
                clearance = clearance.min(profile.clearance(zones));
            }
        }
        connection.trust = connection.trust.min(limits.trust.unwrap_or(connection.trust));
        connection.write_floor =
            connection.write_floor.max(limits.write_floor.unwrap_or(connection.write_floor));
        connection.folders.keep_within(&limits.folders);
        Some(Self { snapshot, connection, profile, clearance, proof: None })
    }

    /// This connection, on the terms of one token. `None` if the token is for another.
    pub fn with_token(
        &self,
        grant: TokenPermissions,
        rules: &AdmissionRules,
        now: Time,
    ) -> Option<Self> {
        if grant.credential != self.connection().credential {
            return None;
        }
        let mut snapshot = self.snapshot.clone();
        let connection = &mut snapshot.connection;
        connection.zone = grant.zone.unwrap_or_else(|| connection.zone.clone());
        connection.scopes = grant.scopes;
        connection.groups = grant.groups.unwrap_or_default();
        connection.expires_at = connection.expires_at.into_iter().chain([grant.expires_at]).min();
        Some(Self { proof: Some(grant.proof), ..Self::admit(snapshot, rules, now)? })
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
        &self.connection
    }

    /// The user whose logins at upstreams it uses.
    pub fn user(&self) -> Option<&UserName> {
        self.snapshot.user.as_ref().filter(|it| it.may_own_connections()).map(|it| &it.name)
    }

    /// The principal of the user who stands behind it, if one does.
    pub fn user_principal(&self) -> Option<Principal> {
        self.snapshot.user.as_ref().map(User::principal)
    }

    pub fn groups(&self) -> &Groups {
        self.snapshot.groups()
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    pub fn person_grants(&self) -> &Grants {
        &self.snapshot.limits.grants
    }

    pub fn has_been_held(&self) -> bool {
        self.snapshot.has_been_held
    }

    pub fn marks(&self) -> &Marks {
        &self.snapshot.marks
    }

    /// As it would be in a zone that is cleared no higher than `limit`.
    pub fn cleared_up_to(&self, limit: Classification) -> Self {
        Self { clearance: self.clearance.min(limit), ..self.clone() }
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
    use crate::domain::access::Profiles;
    use crate::domain::identity::Role;
    use crate::domain::testing::fixtures::{connection, now, user};

    #[test]
    fn an_owned_connection_is_admitted_only_while_its_owner_is_an_enabled_owner() {
        let ada = user("ada");
        let is_admitted = |owner| {
            let connection = Connection { owner: Some(ada.name.clone()), ..connection("chat") };
            let snapshot = ConnectionSnapshot {
                user: owner,
                ..ConnectionSnapshot::new(TenantName::default(), AuthorityVersion(1), connection)
            };
            Caller::admit(snapshot, &AdmissionRules::default(), now()).is_some()
        };
        assert!(is_admitted(Some(ada.clone())));
        assert!(!is_admitted(Some(User { disabled_at: Some(now()), ..ada.clone() })));
        assert!(!is_admitted(Some(User { roles: Role::Approver.into(), ..ada.clone() })));
        assert!(!is_admitted(None));
    }

    #[test]
    fn a_token_with_no_groups_stays_within_its_users_profile_and_ends_with_them() {
        let groups = Groups::from_iter(["engineers"]);
        let profile =
            Profile { groups: groups.clone(), tools: Some(Vec::new()), ..Profile::default() };
        let profiles = Profiles { all: vec![profile.into()], ..Profiles::default() };
        let rules = AdmissionRules {
            profiles: TenantProfiles([(TenantName::default(), profiles)].into()),
            ..AdmissionRules::default()
        };
        let admit = |user| {
            let bare = ConnectionSnapshot::new(
                TenantName::default(),
                AuthorityVersion(1),
                connection("chat"),
            );
            Caller::admit(ConnectionSnapshot { user: Some(user), ..bare }, &rules, now())
        };
        let eve = User { groups, roles: Role::Member.into(), ..user("eve") };
        assert!(!admit(eve.clone()).unwrap().profile().unwrap().allows_tool("capture"));
        assert!(admit(User { disabled_at: Some(now()), ..eve }).is_none());
    }
}
