//! What the config says about tools, and what that comes to for one of them.

use std::sync::Arc;

use serde::Serialize;

use super::risk::Risk;
use super::rule::Rule;
use crate::domain::access::{Classification, FlowPolicy, Grant, Groups, NamePattern, Trust};
use crate::domain::secrets::SecretDetector;

/// The `[[tools]]` and `[[rules]]` of one part of the config.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ToolPolicyLayer {
    pub overrides: Vec<(NamePattern, ToolOverride)>,
    pub rules: Vec<Arc<Rule>>,
}

/// `None` leaves a setting to earlier matches, or to the tool's own definition.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ToolOverride {
    pub risk: Option<Risk>,
    pub autonomy_floor: Option<Trust>,
    pub requires_approval: Option<bool>,
    pub classification: Option<Classification>,
    pub max_calls_per_hour: Option<u32>,
    pub forbidden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_owner: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untrusted: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sends: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvers: Option<Groups>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Policy {
    pub own: ToolPolicyLayer,
    /// From `[all_tenants]`. It only tightens what a tenant would have without it.
    #[serde(rename = "binding")]
    pub global: ToolPolicyLayer,
    #[serde(skip_serializing_if = "FlowPolicy::is_off")]
    pub flow: FlowPolicy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Arc<SecretDetector>>,
}

/// The terms on which a tool may be used.
#[derive(Debug, Clone)]
pub struct EffectivePolicy {
    pub risk: Risk,
    pub autonomy_floor: Trust,
    pub requires_approval: bool,
    /// How many different humans must approve. Above one, every call needs them.
    pub quorum: u32,
    /// The owner of the calling connection may not approve.
    pub not_owner: bool,
    /// Whoever approves must be in one group of each of these.
    pub approvers: Vec<Groups>,
    /// The clearance that a caller needs to use the tool at all.
    pub classification: Classification,
    pub max_calls_per_hour: Option<u32>,
    pub forbidden: bool,
    pub rules: Vec<Arc<Rule>>,
    /// What `[all_tenants]` says of the tool, which holds against a grant too.
    pub global: ToolOverride,
    /// Its results can hold strangers' text. `None`, here and in `sends`, if the config does not say.
    pub untrusted: Option<bool>,
    /// Its arguments reach strangers.
    pub sends: Option<bool>,
    pub flow: FlowPolicy,
    pub secrets: Option<Arc<SecretDetector>>,
}

impl Policy {
    /// The terms for the tool `name`, whose source gives it this risk and classification.
    pub fn effective_for(
        &self,
        name: &str,
        risk: Risk,
        classification: Classification,
    ) -> EffectivePolicy {
        let (own, global) = (self.own.matching(name), self.global.matching(name));
        let rules = self.global.rules.iter().chain(&self.own.rules);
        EffectivePolicy {
            risk: at_least(own.risk.unwrap_or(risk), global.risk),
            autonomy_floor: at_least(own.floor().unwrap_or(risk.autonomy_floor()), global.floor()),
            requires_approval: own.requires_approval.max(global.requires_approval) == Some(true),
            quorum: own.quorum.max(global.quorum).unwrap_or(1),
            not_owner: own.not_owner.max(global.not_owner) == Some(true),
            classification: at_least(
                own.classification.unwrap_or(classification),
                global.classification,
            ),
            max_calls_per_hour: own
                .max_calls_per_hour
                .into_iter()
                .chain(global.max_calls_per_hour)
                .min(),
            forbidden: own.forbidden || global.forbidden,
            rules: rules.filter(|rule| rule.applies_to(name)).cloned().collect(),
            approvers: own.approvers.iter().chain(&global.approvers).cloned().collect(),
            untrusted: global.untrusted.filter(|is_set| *is_set).or(own.untrusted),
            sends: global.sends.filter(|is_set| *is_set).or(own.sends),
            flow: self.flow,
            secrets: self.secrets.clone(),
            global,
        }
    }
}

impl EffectivePolicy {
    /// A grant replaces the tenant's floor, but not one that binds all tenants.
    pub fn floor_under(&self, grant: &Grant) -> Trust {
        at_least(grant.autonomy_floor_override.unwrap_or(self.autonomy_floor), self.global.floor())
    }
}

fn at_least<T: Ord + Copy>(own: T, global: Option<T>) -> T {
    own.max(global.unwrap_or(own))
}

impl ToolPolicyLayer {
    /// For each setting the last match wins, but nothing undoes `forbidden`.
    fn matching(&self, name: &str) -> ToolOverride {
        let matches = self.overrides.iter().filter(|(pattern, _)| pattern.matches(name));
        matches.fold(ToolOverride::default(), |earlier, (_, later)| ToolOverride {
            risk: later.risk.or(earlier.risk),
            autonomy_floor: later.autonomy_floor.or(earlier.autonomy_floor),
            requires_approval: later.requires_approval.or(earlier.requires_approval),
            classification: later.classification.or(earlier.classification),
            max_calls_per_hour: later.max_calls_per_hour.or(earlier.max_calls_per_hour),
            forbidden: later.forbidden || earlier.forbidden,
            quorum: later.quorum.or(earlier.quorum),
            not_owner: later.not_owner.or(earlier.not_owner),
            untrusted: later.untrusted.or(earlier.untrusted),
            sends: later.sends.or(earlier.sends),
            approvers: later.approvers.clone().or(earlier.approvers),
        })
    }
}

impl ToolOverride {
    fn floor(&self) -> Option<Trust> {
        self.autonomy_floor.or(self.risk.map(Risk::autonomy_floor))
    }
}
