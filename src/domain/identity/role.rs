use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::VariantArray;

use crate::domain::primitives::Invalid;

/// From `auditor` on, each may do all that the ones before it may.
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
    VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Connects their own clients, and decides on their calls.
    Member,
    /// Reads the ledger.
    Auditor,
    /// Also decides on held calls.
    Approver,
    /// Also manages connections and users.
    Owner,
}

/// A user's highest role. An auditor or an approver may be a member too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Roles {
    #[serde(rename = "role")]
    pub highest: Role,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    also_member: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("this needs the role `{0}`")]
pub struct LacksRole(pub Role);

impl Roles {
    /// `None` if there is none.
    pub fn of(roles: &[Role]) -> Option<Self> {
        let highest = *roles.iter().max()?;
        let also_member = roles.contains(&Role::Member) && !Self::from(highest).has(Role::Member);
        Some(Self { highest, also_member })
    }

    pub fn has(self, role: Role) -> bool {
        match role {
            Role::Member => self.also_member || matches!(self.highest, Role::Member | Role::Owner),
            role => self.highest >= role,
        }
    }

    pub fn list(self) -> Vec<Role> {
        [self.highest].into_iter().chain(self.also_member.then_some(Role::Member)).collect()
    }
}

impl From<Role> for Roles {
    fn from(highest: Role) -> Self {
        Self { highest, also_member: false }
    }
}

impl FromStr for Role {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut all = Self::VARIANTS.iter().copied();
        all.find(|role| role.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Invalid::new("a role is `member`, `auditor`, `approver` or `owner`"))
    }
}

/// With commas between them.
impl FromStr for Roles {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let roles: Vec<_> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        Self::of(&roles).ok_or_else(|| Invalid::new("name at least one role"))
    }
}

impl fmt::Display for Roles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.highest, if self.also_member { ", member" } else { "" })
    }
}
