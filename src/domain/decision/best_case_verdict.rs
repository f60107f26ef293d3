use std::sync::Arc;

use super::checks::{PolicyCheck, PolicyFacts, PolicyInput};
use crate::domain::identity::Caller;
use crate::domain::primitives::Json;
use crate::domain::tools::policy::RuleResult;
use crate::domain::tools::{Action, Arguments, PredictedEffects, Tool, Verdict};

const WITHOUT_ARGUMENTS: [PolicyCheck; 7] = [
    PolicyInput::scope,
    PolicyInput::perimeter,
    PolicyInput::grant,
    PolicyInput::pin,
    PolicyInput::clearance,
    PolicyInput::rate,
    PolicyInput::autonomy,
];

/// The best verdict that a call of `tool` can get. Its arguments can only make it stricter.
pub fn best_case_verdict(caller: Arc<Caller>, tool: Arc<Tool>) -> Verdict {
    let input = PolicyInput {
        grant: caller.connection().grants.for_tool(&tool.name),
        action: Action::new(caller, tool, Arc::new(Arguments::new(Json::empty_object()))),
        facts: PolicyFacts { effects: Ok(PredictedEffects::default()), quota_used: 0 },
        fits_schema: Ok(()).into(),
        rule_result: RuleResult::Silent.into(),
        forced_refusal: None,
        forced_approval: None,
        is_single_use: false,
    };
    let refusal = WITHOUT_ARGUMENTS.iter().find_map(|check| check(&input).err());
    refusal.map_or(Verdict::Allowed, |refusal| refusal.verdict)
}
