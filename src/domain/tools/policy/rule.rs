//! Conditions in CEL. A rule can refuse or call for a human; nothing that it says permits.

use std::{
    collections::{BTreeSet, HashMap},
    panic::catch_unwind,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, ExecutionError, Program, Value};
use serde::Serialize;

use super::cel_cost_limit::{CelEvaluationError, CostLimitedExpression};
use crate::domain::access::{Groups, NamePattern};
use crate::domain::identity::Caller;
use crate::domain::primitives::{Invalid, Json, RuleName};

static STANDARD_LIBRARY: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum RuleEffect {
    Refuse,
    RequireApproval,
}

#[derive(Debug, Serialize)]
pub struct Rule {
    pub name: RuleName,
    pub then: RuleEffect,
    pub pattern: NamePattern,
    when: String,
    #[serde(skip)]
    program: CostLimitedExpression,
}

/// What a tool's rules make of an action, mildest first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleResult {
    Silent,
    /// By each of these rules, in order of name.
    NeedsHuman(BTreeSet<RuleName>),
    Failed(RuleName),
    OverBudget(RuleName),
    Refused(RuleName),
}

impl Rule {
    /// A rule on a path cannot see the path that a name or a folder stands for.
    pub fn mentions(&self, argument: &str) -> bool {
        self.when.split(|c: char| !c.is_alphanumeric()).any(|word| word == argument)
    }
}

impl RuleResult {
    pub fn of(rules: &[Arc<Rule>], tool: &str, arguments: &Json, caller: &Caller) -> Self {
        if rules.is_empty() {
            return Self::Silent;
        }
        let connection = caller.connection();
        let mut context = context(
            to_cel(arguments),
            [tool, connection.principal.as_str(), connection.zone.as_str()],
            connection.trust.into(),
            caller.groups(),
        );
        rules.iter().map(|rule| rule.judge(&mut context)).fold(Self::Silent, Self::and)
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::NeedsHuman(some), Self::NeedsHuman(more)) => Self::NeedsHuman(&some | &more),
            (one, other) => one.max(other),
        }
    }

    pub fn rule(&self) -> Option<&RuleName> {
        match self {
            Self::Silent => None,
            Self::NeedsHuman(rules) => rules.last(),
            Self::Failed(rule) | Self::OverBudget(rule) | Self::Refused(rule) => Some(rule),
        }
    }
}

impl Rule {
    pub fn compile(
        name: RuleName,
        pattern: NamePattern,
        when: &str,
        then: RuleEffect,
    ) -> Result<Self, Invalid> {
        let program = catch_unwind(|| Program::compile(when))
            .map_err(|_| Invalid::new("this is not a CEL expression"))?
            .map_err(|faults| Invalid(format!("this is not a CEL expression: {faults}")))?;
        // CEL has no type checker here. A trial run finds the commonest slips before a caller does.
        match program.execute(&context(
            to_cel(&Json::empty_object()),
            [""; 3],
            0,
            &Groups::default(),
        )) {
            Err(ExecutionError::UndeclaredReference(unknown)) => Err(Invalid(format!(
                "`{unknown}` is unknown; a rule sees args, tool, principal, groups, zone and trust"
            ))),
            Ok(Value::Bool(_)) | Err(_) => {
                let program = CostLimitedExpression::new(program.expression());
                Ok(Self { name, then, pattern, when: when.to_owned(), program })
            }
            Ok(_) => Err(Invalid::new("the expression must be true or false")),
        }
    }

    pub fn applies_to(&self, tool: &str) -> bool {
        self.pattern.matches(tool)
    }

    fn judge(&self, context: &mut Context) -> RuleResult {
        let name = self.name.clone();
        match (self.program.evaluate(context), self.then) {
            (Ok(Value::Bool(false)), _) => RuleResult::Silent,
            (Ok(Value::Bool(true)), RuleEffect::Refuse) => RuleResult::Refused(name),
            (Ok(Value::Bool(true)), RuleEffect::RequireApproval) => {
                RuleResult::NeedsHuman([name].into())
            }
            (Err(CelEvaluationError::OverBudget), _) => RuleResult::OverBudget(name),
            _ => RuleResult::Failed(name),
        }
    }
}

fn context(
    args: Value,
    [tool, principal, zone]: [&str; 3],
    trust: i64,
    groups: &Groups,
) -> Context<'static, 'static> {
    let mut context = Context::with_env(STANDARD_LIBRARY.clone());
    context.add_variable_from_value("args", args);
    context.add_variable_from_value("tool", tool);
    context.add_variable_from_value("principal", principal);
    context.add_variable_from_value("zone", zone);
    context.add_variable_from_value("trust", trust);
    context.add_variable_from_value("groups", Vec::from_iter(groups.iter()));
    context
}

/// A whole number stays exact: through a float, 2^53 + 1 would pass for 2^53.
fn to_cel(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(raw) => (raw.get().parse().map(Value::Int))
            .or_else(|_| raw.get().parse().map(Value::UInt))
            .unwrap_or_else(|_| raw.get().parse().map_or(Value::Null, Value::Float)),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Json::Object(members) => {
            let members = members.iter().map(|(key, value)| (key.as_str(), to_cel(value)));
            members.collect::<HashMap<_, _>>().into()
        }
    }
}

#[cfg(test)]
mod tests;
