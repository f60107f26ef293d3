//! `[[tools]]` and `[[rules]]`, of one tenant or of `[all_tenants]`.

use std::sync::Arc;

use serde::Deserialize;

use super::key_error::{AtKey, KeyError};
use super::table::ConfigTable;
use super::value::CountSetting;
use crate::domain::access::{Classification, NamePattern};
use crate::domain::primitives::RuleName;
use crate::domain::tools::policy::{PolicyLayer, Risk, Rule, RuleEffect, ToolOverride};

pub struct PolicySection {
    tools: Vec<ToolSection>,
    rules: Vec<RuleSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with keys such as `match`")]
struct ToolSection {
    r#match: NamePattern,
    risk: Option<Risk>,
    autonomy_floor: Option<CountSetting>,
    requires_approval: Option<bool>,
    classification: Option<Classification>,
    max_calls_per_hour: Option<CountSetting>,
    #[serde(default)]
    forbidden: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with `name`, `when` and `then`")]
struct RuleSection {
    name: RuleName,
    r#match: Option<NamePattern>,
    when: String,
    then: EffectSetting,
}

#[derive(Deserialize)]
#[serde(
    variant_identifier,
    rename_all = "snake_case",
    expecting = "`refuse` or `require_approval`"
)]
enum EffectSetting {
    Refuse,
    RequireApproval,
}

impl PolicySection {
    pub fn take_from(table: &mut ConfigTable) -> Result<Self, KeyError> {
        Ok(Self { tools: table.take("tools")?, rules: table.take("rules")? })
    }

    /// The ledger tells rules apart by name, so none may repeat one of these or of `beside`.
    pub fn resolve(self, beside: &PolicyLayer) -> Result<PolicyLayer, KeyError> {
        let mut provisions = PolicyLayer::default();
        for (at, tool) in self.tools.into_iter().enumerate() {
            let resolved = tool.resolve().map_err(|fault| fault.within(format!("tools[{at}]")));
            provisions.overrides.push(resolved?);
        }
        for (at, rule) in self.rules.into_iter().enumerate() {
            let earlier = beside.rules.iter().chain(&provisions.rules);
            let rule =
                rule.resolve(earlier).map_err(|fault| fault.within(format!("rules[{at}]")))?;
            provisions.rules.push(Arc::new(rule));
        }
        Ok(provisions)
    }
}

impl ToolSection {
    fn resolve(self) -> Result<(NamePattern, ToolOverride), KeyError> {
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
        };
        Ok((self.r#match, settings))
    }
}

impl RuleSection {
    fn resolve<'a>(
        self,
        mut earlier: impl Iterator<Item = &'a Arc<Rule>>,
    ) -> Result<Rule, KeyError> {
        let name = self.name;
        if earlier.any(|rule| rule.name.as_str().eq_ignore_ascii_case(name.as_str())) {
            let why = format!("another rule is already named `{name}`; give each its own name");
            return Err(KeyError::new("name", why));
        }
        let pattern = self.r#match.map_or_else(|| "*".parse(), Ok).at("match")?;
        let effect = match self.then {
            EffectSetting::Refuse => RuleEffect::Refuse,
            EffectSetting::RequireApproval => RuleEffect::RequireApproval,
        };
        Rule::compile(name.clone(), pattern, &self.when, effect)
            .map_err(|why| KeyError::new("when", format!("the rule `{name}`: {why}")))
    }
}
