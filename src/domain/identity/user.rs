//! Humans. They are another type than agents, and neither's credential opens the other's door.

use std::{ops::RangeInclusive, str::FromStr};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::passkey::Passkey;
use crate::domain::access::AuthorityVersion;
use crate::domain::primitives::{Digest, Invalid, Principal, TenantName, Time, UserName};

const PASSWORD_CHARACTERS: RangeInclusive<usize> = 8..=1024;

/// Each role may do all that the ones before it may.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    SerializeDisplay,
    DeserializeFromStr,
    strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Reads the ledger.
    Auditor,
    /// Also decides on held calls.
    Approver,
    /// Also manages connections.
    Owner,
}

impl FromStr for Role {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut all = [Self::Auditor, Self::Approver, Self::Owner].into_iter();
        all.find(|role| role.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Invalid::new("a role is `auditor`, `approver` or `owner`"))
    }
}

/// A user is disabled but never deleted, so a name in the ledger always means one person.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: UserName,
    pub role: Role,
    /// In the PHC string format.
    pub password_hash: Option<String>,
    /// The digest of the user's one token for `/human/*`.
    pub token: Option<Digest>,
    pub created_at: Time,
    pub disabled_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passkeys: Vec<Passkey>,
}

impl User {
    /// With no password and no token.
    pub fn new(name: UserName, role: Role, now: Time) -> Self {
        Self {
            name,
            role,
            password_hash: None,
            token: None,
            created_at: now,
            disabled_at: None,
            passkeys: Vec::new(),
        }
    }

    /// A connection works only while this holds of its owner.
    pub fn may_own_connections(&self) -> bool {
        self.disabled_at.is_none() && self.role == Role::Owner
    }
}

/// Without the password's hash.
impl std::fmt::Debug for User {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "User({}, {})", self.name, self.role)
    }
}

/// A password that may be set.
pub struct Password(SecretString);

impl Password {
    pub fn new(text: SecretString) -> Result<Self, Invalid> {
        if PASSWORD_CHARACTERS.contains(&text.expose_secret().chars().count()) {
            return Ok(Self(text));
        }
        let (least, most) = PASSWORD_CHARACTERS.into_inner();
        Err(Invalid(format!("a password has {least} to {most} characters")))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// A user as they stood at one version of their tenant's authority.
#[derive(Debug, Clone)]
pub struct UserSnapshot {
    pub tenant: TenantName,
    pub version: AuthorityVersion,
    pub user: User,
}

/// A person who has proved who they are. No agent's credential can make one.
#[derive(Debug, Clone)]
pub struct Human {
    tenant: TenantName,
    principal: Principal,
    user: Option<UserName>,
    role: Role,
    expected_version: Option<AuthorityVersion>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("this needs the role `{0}`")]
pub struct LacksRole(pub Role);

impl Human {
    pub fn admit(UserSnapshot { tenant, version, user }: UserSnapshot) -> Option<Self> {
        let principal = Principal::of_user(&user.name);
        user.disabled_at.is_none().then_some(Self {
            tenant,
            principal,
            user: Some(user.name),
            role: user.role,
            expected_version: Some(version),
        })
    }

    /// Whoever holds the config's `human_token`.
    pub fn operator(principal: Principal) -> Self {
        Self {
            tenant: TenantName::default(),
            principal,
            user: None,
            role: Role::Approver,
            expected_version: None,
        }
    }

    /// A shell on the server can do anything anyway.
    pub fn at_command_line(tenant: TenantName) -> Self {
        Self {
            tenant,
            principal: Principal::command_line(),
            user: None,
            role: Role::Owner,
            expected_version: None,
        }
    }

    pub fn tenant(&self) -> &TenantName {
        &self.tenant
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// The operator and the command line are no user.
    pub fn user(&self) -> Option<&UserName> {
        self.user.as_ref()
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// The version at which a user was found enabled. What they commit depends on it.
    pub fn expected_version(&self) -> Option<AuthorityVersion> {
        self.expected_version
    }

    pub fn require(&self, role: Role) -> Result<(), LacksRole> {
        if self.role >= role { Ok(()) } else { Err(LacksRole(role)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_measured_in_characters() {
        let is_taken = |length| Password::new("é".repeat(length).into()).is_ok();
        assert_eq!([7, 8, 1024, 1025].map(is_taken), [false, true, true, false]);
    }
}
