use std::sync::Arc;

use super::checks::{PolicyCheck, PolicyFacts, PolicyInput};
use crate::domain::identity::Caller;
use crate::domain::primitives::Json;
use crate::domain::tools::policy::RuleResult;
use crate::domain::tools::{Action, Arguments, Tool, Verdict};

const WITHOUT_ARGUMENTS: [PolicyCheck; 8] = [
    PolicyInput::scope,
    PolicyInput::perimeter,
    PolicyInput::grant,
    PolicyInput::pin,
    PolicyInput::clearance,
    PolicyInput::flow,
    PolicyInput::rate,
    PolicyInput::autonomy,
];

/// The best verdict that a call of `tool` can get. Its arguments can only make it stricter.
pub fn best_case_verdict(caller: Arc<Caller>, tool: Arc<Tool>) -> Verdict {
    let action = Action::new(caller, tool, Arc::new(Arguments::new(Json::empty_object())));
    let mut input = PolicyInput::new(action, PolicyFacts::default());
    input.rule_result = RuleResult::Silent.into();
    let refusal = WITHOUT_ARGUMENTS.iter().find_map(|check| check(&input).err());
    refusal.map_or(Verdict::Allowed, |refusal| refusal.verdict)
}
