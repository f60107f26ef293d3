//! What the config and the owner say about tools: overrides, rules and grants.

mod budget;
pub mod grant;
pub mod pattern;
pub mod perimeter;
pub mod risk;
pub mod rule;

use std::sync::Arc;

use serde::Serialize;

use self::{grant::Grant, pattern::Pattern, risk::Risk, rule::Rule};
use super::{classification::Classification, connection::Trust};

/// The `[[tools]]` and `[[rules]]` of one part of the config.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Provisions {
    pub overrides: Vec<(Pattern, Override)>,
    pub rules: Vec<Arc<Rule>>,
}

/// `None` leaves a setting to earlier matches, or to the tool's own definition.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Override {
    pub risk: Option<Risk>,
    pub autonomy_floor: Option<Trust>,
    pub requires_approval: Option<bool>,
    pub classification: Option<Classification>,
    pub max_calls_per_hour: Option<u32>,
    pub forbidden: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Policy {
    pub own: Provisions,
    /// From `[all_tenants]`. It only tightens what a tenant would have without it.
    pub binding: Provisions,
}

/// The terms on which a tool may be used.
#[derive(Debug, Clone)]
pub struct Terms {
    pub risk: Risk,
    pub autonomy_floor: Trust,
    pub requires_approval: bool,
    /// The clearance that a caller needs to use the tool at all.
    pub classification: Classification,
    pub max_calls_per_hour: Option<u32>,
    pub forbidden: bool,
    pub rules: Vec<Arc<Rule>>,
    /// What `[all_tenants]` says of the tool, which holds against a grant too.
    pub binding: Override,
}

impl Policy {
    /// The terms for the tool `name`, whose source gives it this risk and classification.
    pub fn terms(&self, name: &str, risk: Risk, classification: Classification) -> Terms {
        let (own, binding) = (self.own.matching(name), self.binding.matching(name));
        let rules = self.binding.rules.iter().chain(&self.own.rules);
        Terms {
            risk: at_least(own.risk.unwrap_or(risk), binding.risk),
            autonomy_floor: at_least(own.floor().unwrap_or(risk.autonomy_floor()), binding.floor()),
            requires_approval: own.requires_approval.max(binding.requires_approval) == Some(true),
            classification: at_least(
                own.classification.unwrap_or(classification),
                binding.classification,
            ),
            max_calls_per_hour: own
                .max_calls_per_hour
                .into_iter()
                .chain(binding.max_calls_per_hour)
                .min(),
            forbidden: own.forbidden || binding.forbidden,
            rules: rules.filter(|rule| rule.applies_to(name)).cloned().collect(),
            binding,
        }
    }
}

impl Terms {
    /// A grant replaces the tenant's floor, but not one that binds all tenants.
    pub fn floor_under(&self, grant: &Grant) -> Trust {
        at_least(grant.autonomy_floor_override.unwrap_or(self.autonomy_floor), self.binding.floor())
    }
}

fn at_least<T: Ord + Copy>(own: T, binding: Option<T>) -> T {
    own.max(binding.unwrap_or(own))
}

impl Provisions {
    /// For each setting the last match wins, but nothing undoes `forbidden`.
    fn matching(&self, name: &str) -> Override {
        let matches = self.overrides.iter().filter(|(pattern, _)| pattern.matches(name));
        matches.fold(Override::default(), |earlier, (_, later)| Override {
            risk: later.risk.or(earlier.risk),
            autonomy_floor: later.autonomy_floor.or(earlier.autonomy_floor),
            requires_approval: later.requires_approval.or(earlier.requires_approval),
            classification: later.classification.or(earlier.classification),
            max_calls_per_hour: later.max_calls_per_hour.or(earlier.max_calls_per_hour),
            forbidden: later.forbidden || earlier.forbidden,
        })
    }
}

impl Override {
    fn floor(&self) -> Option<Trust> {
        self.autonomy_floor.or(self.risk.map(Risk::autonomy_floor))
    }
}

#[cfg(test)]
mod tests;
