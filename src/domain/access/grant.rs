use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{name_pattern::NamePattern, trust::Trust};
use crate::domain::primitives::Invalid;

/// One connection's exceptions for some tools. `None` leaves a setting to earlier grants, or to
/// the registry. There is no field that could touch the perimeter, a clearance or `requires_approval`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub allowed: Option<bool>,
    pub autonomy_floor_override: Option<Trust>,
    pub max_calls_per_hour: Option<u32>,
}

impl Grant {
    /// Only what makes it stricter than a tool with this floor and this limit.
    pub fn restrictions(self, floor: Trust, calls: Option<u32>) -> Self {
        Self {
            allowed: self.allowed.filter(|allowed| !allowed),
            autonomy_floor_override: self.autonomy_floor_override.filter(|own| *own > floor),
            max_calls_per_hour: self
                .max_calls_per_hour
                .filter(|own| calls.is_none_or(|it| *own < it)),
        }
    }

    /// For each setting that both have, the stricter.
    pub fn and(self, other: Self) -> Self {
        let calls = self.max_calls_per_hour.into_iter().chain(other.max_calls_per_hour);
        Self {
            allowed: self.allowed.into_iter().chain(other.allowed).min(),
            autonomy_floor_override: self
                .autonomy_floor_override
                .max(other.autonomy_floor_override),
            max_calls_per_hour: calls.min(),
        }
    }

    fn over(self, earlier: Self) -> Self {
        Self {
            allowed: self.allowed.or(earlier.allowed),
            autonomy_floor_override: self
                .autonomy_floor_override
                .or(earlier.autonomy_floor_override),
            max_calls_per_hour: self.max_calls_per_hour.or(earlier.max_calls_per_hour),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GrantEntry {
    #[serde(rename = "match")]
    pub pattern: NamePattern,
    #[serde(flatten)]
    pub grant: Grant,
}

/// The choices on one tool's row.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(ascii_case_insensitive)]
pub enum ToolAccess {
    /// As the registry and the other grants have it.
    Default,
    Allow,
    Ask,
    Deny,
}

impl ToolAccess {
    /// Asking is done by the highest floor, which the highest trust meets.
    pub fn require_effect(self, trust: Trust) -> Result<(), Invalid> {
        match self {
            Self::Ask if trust >= Trust::at_most(100) => Err(Invalid::new(
                "at trust 100 no grant can make it ask; lower the trust, or set `requires_approval` for the tool in the config",
            )),
            _ => Ok(()),
        }
    }

    fn grant(self) -> Grant {
        let (allowed, floor) = match self {
            Self::Default => (None, None),
            Self::Allow => (Some(true), Some(0)),
            Self::Ask => (Some(true), Some(100)),
            Self::Deny => (Some(false), None),
        };
        Grant {
            allowed,
            autonomy_floor_override: floor.map(Trust::at_most),
            max_calls_per_hour: None,
        }
    }
}

/// In the order given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Grants(Vec<GrantEntry>);

impl Grants {
    /// For each setting the last match wins, so a later rate limit on `*` does not undo a denial.
    pub fn for_tool(&self, name: &str) -> Grant {
        let matches = self.0.iter().filter(|granted| granted.pattern.matches(name));
        matches.fold(Grant::default(), |earlier, granted| granted.grant.over(earlier))
    }

    /// Adds the grant as the last one, keeping what it leaves unsaid of one with the same glob.
    pub fn set(&mut self, pattern: &NamePattern, grant: Grant) {
        let earlier = self.remove(pattern).unwrap_or_default();
        self.0.push(GrantEntry { pattern: pattern.clone(), grant: grant.over(earlier) });
    }

    /// `None` clears the grant for exactly that glob.
    pub fn change(&mut self, pattern: &NamePattern, grant: Option<Grant>) -> Result<(), Invalid> {
        match grant {
            Some(grant) => self.set(pattern, grant),
            None => _ = self.remove(pattern)?,
        }
        Ok(())
    }

    /// Replaces what the grant with this glob says, but for its rate limit.
    pub fn set_access(&mut self, pattern: &NamePattern, access: ToolAccess) {
        let max_calls_per_hour = self.remove(pattern).unwrap_or_default().max_calls_per_hour;
        let grant = Grant { max_calls_per_hour, ..access.grant() };
        if grant != Grant::default() {
            self.set(pattern, grant);
        }
    }

    /// `None` if the grant with this glob is none of the choices.
    pub fn access(&self, pattern: &NamePattern) -> Option<ToolAccess> {
        let own =
            self.0.iter().find(|it| it.pattern == *pattern).map(|it| it.grant).unwrap_or_default();
        match own.allowed {
            Some(false) => Some(ToolAccess::Deny),
            _ => ToolAccess::VARIANTS
                .iter()
                .copied()
                .find(|it| it.grant() == Grant { max_calls_per_hour: None, ..own }),
        }
    }

    fn remove(&mut self, pattern: &NamePattern) -> Result<Grant, Invalid> {
        let at = self.0.iter().position(|granted| granted.pattern == *pattern);
        let at = at.ok_or_else(|| Invalid(format!("there is no grant for exactly `{pattern}`")))?;
        Ok(self.0.remove(at).grant)
    }

    pub fn iter(&self) -> impl Iterator<Item = &GrantEntry> {
        self.0.iter()
    }
}
