use std::sync::Arc;

use super::{Case, Check, Facts};
use crate::domain::{
    action::{Action, Arguments, Footprint},
    caller::Caller,
    json::Json,
    policy::rule::Ruling,
    tool::Tool,
    verdict::Verdict,
};

const WITHOUT_ARGUMENTS: [Check; 7] = [
    Case::scope,
    Case::perimeter,
    Case::grant,
    Case::pin,
    Case::clearance,
    Case::rate,
    Case::autonomy,
];

/// The best verdict that a call of `tool` can get. Its arguments can only make it stricter.
pub fn outlook(caller: Arc<Caller>, tool: Arc<Tool>) -> Verdict {
    let case = Case {
        grant: caller.connection().grants.for_tool(&tool.name),
        action: Action::new(caller, tool, Arc::new(Arguments::new(Json::empty_object()))),
        facts: Facts { footprint: Ok(Footprint::default()), quota_used: 0 },
        fits_schema: Ok(()).into(),
        ruling: Ruling::Silent.into(),
        obstacle: None,
        insistence: None,
    };
    let refusal = WITHOUT_ARGUMENTS.iter().find_map(|check| check(&case).err());
    refusal.map_or(Verdict::Allowed, |refusal| refusal.verdict)
}
