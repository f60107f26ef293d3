//! `[[tools]]` and `[[rules]]`, of one tenant or of `[all_tenants]`.

use std::sync::Arc;

use serde::Deserialize;

use super::key_error::{ConfigKeyError, KeyErrorContext, Within};
use super::setting_types::{BoundedSetting, CountSetting, ListSetting};
use crate::domain::access::{Classification, NamePattern};
use crate::domain::primitives::RuleName;
use crate::domain::tools::policy::{Risk, Rule, RuleEffect, ToolOverride, ToolPolicyLayer};

const MAX_QUORUM: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with keys such as `match`")]
pub struct ToolSection {
    r#match: NamePattern,
    risk: Option<Risk>,
    autonomy_floor: Option<CountSetting>,
    requires_approval: Option<bool>,
    classification: Option<Classification>,
    max_calls_per_hour: Option<CountSetting>,
    #[serde(default)]
    forbidden: bool,
    quorum: Option<BoundedSetting<CountSetting, MAX_QUORUM>>,
    not_owner: Option<bool>,
    approvers: Option<ListSetting<String>>,
    untrusted: Option<bool>,
    sends: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with `name`, `when` and `then`")]
pub struct RuleSection {
    name: RuleName,
    r#match: Option<NamePattern>,
    when: String,
    then: RuleEffectSetting,
}

#[derive(Deserialize)]
#[serde(
    variant_identifier,
    rename_all = "snake_case",
    expecting = "`refuse` or `require_approval`"
)]
enum RuleEffectSetting {
    Refuse,
    RequireApproval,
}

/// The ledger tells rules apart by name, so none may repeat one of these or of `beside`.
pub fn resolve(
    tools: Vec<ToolSection>,
    rules: Vec<RuleSection>,
    beside: &ToolPolicyLayer,
) -> Result<ToolPolicyLayer, ConfigKeyError> {
    let mut layer = ToolPolicyLayer::default();
    for (at, tool) in tools.into_iter().enumerate() {
        layer.overrides.push(tool.resolve().within(format!("tools[{at}]"))?);
    }
    for (at, rule) in rules.into_iter().enumerate() {
        let earlier = beside.rules.iter().chain(&layer.rules);
        layer.rules.push(Arc::new(rule.resolve(earlier).within(format!("rules[{at}]"))?));
    }
    Ok(layer)
}

impl ToolSection {
    fn resolve(self) -> Result<(NamePattern, ToolOverride), ConfigKeyError> {
        let floor = self.autonomy_floor.map(|CountSetting(floor)| floor.to_string().parse());
        let rate = self.max_calls_per_hour.map(|CountSetting(calls)| {
            u32::try_from(calls).map_err(|_| format!("write at most {}", u32::MAX))
        });
        let settings = ToolOverride {
            risk: self.risk,
            autonomy_floor: floor.transpose().at("autonomy_floor")?,
            requires_approval: self.requires_approval,
            classification: self.classification,
            max_calls_per_hour: rate.transpose().at("max_calls_per_hour")?,
            forbidden: self.forbidden,
            quorum: self.quorum.map(|needed| needed.0 as u32),
            not_owner: self.not_owner,
            approvers: self.approvers.map(ListSetting::groups).transpose().at("approvers")?,
            untrusted: self.untrusted,
            sends: self.sends,
        };
        Ok((self.r#match, settings))
    }
}

impl RuleSection {
    fn resolve<'a>(
        self,
        mut earlier: impl Iterator<Item = &'a Arc<Rule>>,
    ) -> Result<Rule, ConfigKeyError> {
        let name = self.name;
        if earlier.any(|rule| rule.name.as_str().eq_ignore_ascii_case(name.as_str())) {
            let why = format!("another rule is already named `{name}`; give each its own name");
            return Err(ConfigKeyError::new("name", why));
        }
        let pattern = self.r#match.map_or_else(|| "*".parse(), Ok).at("match")?;
        let effect = match self.then {
            RuleEffectSetting::Refuse => RuleEffect::Refuse,
            RuleEffectSetting::RequireApproval => RuleEffect::RequireApproval,
        };
        Rule::compile(name.clone(), pattern, &self.when, effect)
            .map_err(|why| ConfigKeyError::new("when", format!("the rule `{name}`: {why}")))
    }
}
