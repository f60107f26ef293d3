//! Humans. They are another type than agents, and neither's credential opens the other's door.

use std::sync::Arc;

use super::connection::Connection;
use super::role::{LacksRole, Role, Roles};
use super::user::{User, UserSnapshot, UserStatus};
use crate::domain::access::{AuthorityVersion, Groups};
use crate::domain::primitives::{Principal, TenantName, UserName};

const MAX_CONNECTIONS_OF_A_MEMBER: usize = 50;

/// A person who has proved who they are. No agent's credential can make one.
#[derive(Debug, Clone)]
pub struct Human {
    tenant: TenantName,
    principal: Principal,
    roles: Roles,
    /// As they were found, and at which version.
    account: Option<(Arc<User>, AuthorityVersion)>,
    is_confirmed: bool,
}

impl Human {
    pub fn admit(UserSnapshot { tenant, version, user }: UserSnapshot) -> Option<Self> {
        (user.status() == UserStatus::Enabled).then(|| Self {
            tenant,
            principal: user.principal(),
            roles: user.roles,
            account: Some((user.into(), version)),
            is_confirmed: false,
        })
    }

    /// Whoever holds the config's `human_token`.
    pub fn operator(principal: Principal) -> Self {
        Self {
            principal,
            roles: Role::Approver.into(),
            ..Self::at_command_line(TenantName::default())
        }
    }

    /// A shell on the server can do anything anyway.
    pub fn at_command_line(tenant: TenantName) -> Self {
        let (principal, roles) = (Principal::command_line(), Role::Owner.into());
        Self { tenant, principal, roles, account: None, is_confirmed: true }
    }

    pub fn confirmed(self, is_confirmed: bool) -> Self {
        Self { is_confirmed, ..self }
    }

    /// The same human at a later version, if nothing about them has changed.
    pub fn readmit(&self, now: UserSnapshot) -> Option<Self> {
        let is_same = now.tenant == self.tenant && self.account() == Some(&now.user);
        Some(Self::admit(now).filter(|_| is_same)?.confirmed(self.is_confirmed))
    }

    /// Whether this cannot be a borrowed browser: they hold a token, or have only just signed in.
    pub fn is_confirmed(&self) -> bool {
        self.is_confirmed
    }

    pub fn tenant(&self) -> &TenantName {
        &self.tenant
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// The operator and the command line are no user.
    pub fn account(&self) -> Option<&User> {
        self.account.as_ref().map(|(user, _)| &**user)
    }

    pub fn user(&self) -> Option<&UserName> {
        self.account().map(|user| &user.name)
    }

    pub fn groups(&self) -> Groups {
        self.account().map(|user| user.groups.clone()).unwrap_or_default()
    }

    pub fn uses_sso(&self) -> bool {
        self.principal.is_subject()
    }

    pub fn roles(&self) -> Roles {
        self.roles
    }

    /// The version at which a user was found enabled. What they commit depends on it.
    pub fn expected_version(&self) -> Option<AuthorityVersion> {
        self.account.as_ref().map(|(_, version)| *version)
    }

    pub fn require(&self, role: Role) -> Result<(), LacksRole> {
        if self.roles.has(role) { Ok(()) } else { Err(LacksRole(role)) }
    }

    /// A member may take back only a denial of their own.
    pub fn may_take_back_a_denial(&self, by: Option<&Principal>) -> Result<(), LacksRole> {
        if by.is_none_or(|by| *by == self.principal) {
            Ok(())
        } else {
            self.require(Role::Approver)
        }
    }

    /// Each connection has a share of the server, so only an owner may make them without end.
    pub fn max_connections(&self) -> Option<usize> {
        (!self.roles.has(Role::Owner)).then_some(MAX_CONNECTIONS_OF_A_MEMBER)
    }

    /// For what `role` may do to every connection, and a member to their own.
    pub fn reach(&self, role: Role) -> Result<Reach<'_>, LacksRole> {
        match self.require(role) {
            Ok(()) => Ok(Reach::Everyone),
            Err(_) if self.roles.has(Role::Member) => Ok(Reach::Only(&self.principal)),
            Err(lack) => Err(lack),
        }
    }
}

/// Whose connections a human may act on.
#[derive(Debug, Clone, Copy)]
pub enum Reach<'a> {
    Everyone,
    Only(&'a Principal),
}

impl Reach<'_> {
    pub fn person(self) -> Option<Principal> {
        match self {
            Self::Everyone => None,
            Self::Only(person) => Some(person.clone()),
        }
    }

    pub fn covers(self, connection: &Connection) -> bool {
        self.person().is_none_or(|own| connection.person().is_some_and(|it| it.key() == own.key()))
    }
}
