//! The one decision: may this action run? The first check that fails gives the verdict.

use std::sync::{Arc, OnceLock};

use super::approval_match::NeedsApproval;
use super::flow_check::{FlowCause, FlowFinding, foreseen_hold, mark_findings, secret_finding};
use super::permit::Permit;
use crate::domain::access::{Classification, FlowMode, Grant, OUTSIDE_FOLDERS};
use crate::domain::approvals::{Consequence, HoldCause};
use crate::domain::identity::Caller;
use crate::domain::primitives::{Invalid, Json, JsonObject, NotePath, RuleName, Time};
use crate::domain::tools::policy::RuleResult;
use crate::domain::tools::{
    Action, Arguments, PredictedEffects, Quota, Refusal, Tool, ToolSourceId, Verdict, grant_for,
};

#[derive(Debug)]
pub enum PolicyDecision {
    Permit(Permit),
    Refuse(Refusal),
    /// Only a human's approval is missing.
    NeedsApproval(NeedsApproval),
}

/// What the decision needs to know that only I/O can tell.
#[derive(Debug, Clone)]
pub struct PolicyFacts {
    /// What the tool would touch, or why it cannot make sense of the arguments.
    pub effects: Result<PredictedEffects, Invalid>,
    /// How much of [`Quota::on`] this caller and tool is used.
    pub quota_used: u32,
    /// Only to say how long ago a mark was set.
    pub now: Time,
    /// If its upstream needs a login that the caller lacks: who must log in, and where.
    pub missing_login: Option<String>,
}

/// For a decision that looks at no arguments.
impl Default for PolicyFacts {
    fn default() -> Self {
        Self {
            effects: Ok(PredictedEffects::default()),
            quota_used: 0,
            now: Time::default(),
            missing_login: None,
        }
    }
}

/// An action with all that bears on it.
#[derive(Debug)]
pub struct PolicyInput {
    pub(super) action: Action,
    pub(super) facts: PolicyFacts,
    pub(super) grant: Grant,
    /// These are costly, so each is found once, and only if no earlier check refuses the call.
    pub(super) fits_schema: OnceLock<Result<(), Invalid>>,
    pub(super) rule_result: OnceLock<RuleResult>,
    pub(super) flow_findings: OnceLock<Vec<FlowFinding>>,
    /// What travels beside the arguments, if secrets are looked for.
    params: JsonObject,
    /// This and `forced_approval` can only make the verdict stricter.
    pub(super) forced_refusal: Option<Refusal>,
    pub(super) forced_approval: Option<String>,
    /// No standing approval will do.
    pub(super) is_single_use: bool,
}

pub type PolicyCheck = fn(&PolicyInput) -> Result<(), Refusal>;

const CHECKS: [(&str, PolicyCheck); 11] = [
    ("scope", PolicyInput::scope),
    ("perimeter", PolicyInput::perimeter),
    ("grant", PolicyInput::grant),
    ("pin", PolicyInput::pin),
    ("arguments", PolicyInput::arguments),
    ("clearance", PolicyInput::clearance),
    ("rules", PolicyInput::rules),
    ("flow", PolicyInput::flow),
    ("login", PolicyInput::login),
    ("rate limit", PolicyInput::rate),
    ("human", PolicyInput::autonomy),
];

/// The checks that need no look at the arguments.
const ACCESS_CHECKS: usize = 4;
/// The checks before the rate limit, which do not depend on when an action runs.
const STATIC_CHECKS: usize = 9;

impl PolicyInput {
    pub fn new(action: Action, facts: PolicyFacts) -> Self {
        let grant = grant_for(&action.caller, &action.tool);
        let (fits_schema, rule_result, flow_findings, params) = Default::default();
        Self {
            fits_schema,
            rule_result,
            flow_findings,
            params,
            grant,
            action,
            facts,
            forced_refusal: None,
            forced_approval: None,
            is_single_use: false,
        }
    }

    /// The input for a call that is refused whatever its arguments, which are then left unread.
    pub fn if_refused_outright(
        caller: &Arc<Caller>,
        tool: &Arc<Tool>,
        sent: &Arc<Arguments>,
    ) -> Option<Self> {
        let (caller, tool, arguments) = (caller.clone(), tool.clone(), sent.clone());
        let action =
            Action { caller, tool, arguments, is_completion: false, answers: None, login: None };
        let input = Self::new(action, PolicyFacts::default());
        CHECKS.iter().take(ACCESS_CHECKS).any(|(_, check)| check(&input).is_err()).then_some(input)
    }

    /// What the action would have led to is refused, and so it is too.
    pub fn with_refusal(self, refusal: Refusal) -> Self {
        Self { forced_refusal: Some(refusal), ..self }
    }

    /// Calls for a human even if the policy does not.
    pub fn require_approval(self, reason: &str) -> Self {
        Self { forced_approval: Some(reason.to_owned()), ..self }
    }

    /// The same, with an approval of this very call.
    pub fn require_own_approval(self, reason: &str) -> Self {
        Self { is_single_use: true, ..self.require_approval(reason) }
    }

    /// If the call is held, no standing approval lifts that.
    pub fn without_standing_if(self, is_barred: bool) -> Self {
        Self { is_single_use: self.is_single_use || is_barred, ..self }
    }

    /// Takes in what travels beside the arguments. Where that could carry data out, its `answers`
    /// become part of the action, so that a human is shown them.
    pub fn with_params(mut self, params: JsonObject, answers: Option<Json>) -> Self {
        if self.action.tool.policy.secrets.is_some() {
            (self.params, self.flow_findings) = (params, OnceLock::new());
        }
        let is_relayed = matches!(self.action.tool.source, ToolSourceId::Upstream(_));
        if let Some(answers) = answers.filter(|_| is_relayed && !self.flow_findings().is_empty()) {
            self = self.with_answers(Some(Arc::new(Arguments::new(answers))));
        }
        self
    }

    pub fn with_answers(mut self, answers: Option<Arc<Arguments>>) -> Self {
        self.is_single_use |= answers.is_some();
        self.action.answers = answers;
        self
    }

    /// An agent may ask for a human. It cannot wave one away.
    pub fn with_consequence(self, consequence: Consequence) -> Self {
        match consequence {
            Consequence::Consequential => {
                self.require_own_approval("the agent calls this action consequential")
            }
            Consequence::Informational | Consequence::ReversibleLocal => self,
        }
    }

    /// Those that the call would change.
    pub fn notes(&self) -> &[(NotePath, Classification)] {
        self.facts.effects.as_ref().map_or(&[], |effects| &effects.notes)
    }

    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The rule that spoke most strictly, once the checks have got as far as the rules.
    pub fn rule(&self) -> Option<&RuleName> {
        self.rule_result.get()?.rule()
    }

    fn rule_result(&self) -> &RuleResult {
        let Action { caller, tool, arguments, .. } = &self.action;
        self.rule_result.get_or_init(|| {
            RuleResult::of(&tool.policy.rules, &tool.name, arguments.json(), caller)
        })
    }

    /// Why the flow check spoke, once the checks have got as far as that.
    pub fn flow_causes(&self) -> Vec<FlowCause> {
        self.flow_findings.get().into_iter().flatten().map(|finding| finding.cause).collect()
    }

    fn flow_findings(&self) -> &[FlowFinding] {
        self.flow_findings.get_or_init(|| {
            let lowest = self.facts.effects.as_ref().ok().and_then(|it| it.lowest.as_ref());
            let mut findings = mark_findings(&self.action, lowest, self.facts.now);
            findings.extend(secret_finding(&self.action, &self.params));
            findings
        })
    }

    pub fn decide(&self) -> PolicyDecision {
        match CHECKS.iter().try_for_each(|(_, check)| check(self)) {
            Ok(()) => PolicyDecision::Permit(self.permit()),
            Err(refusal) => self
                .needs_approval(refusal)
                .map_or_else(PolicyDecision::Refuse, PolicyDecision::NeedsApproval),
        }
    }

    pub fn check_static(&self) -> Result<(), Refusal> {
        CHECKS.iter().take(STATIC_CHECKS).try_for_each(|(_, check)| check(self))
    }

    /// Checks an action that is to run later, and says whether it will need a human.
    pub fn as_proposal(&self) -> Result<Option<NeedsApproval>, Refusal> {
        self.check_static()?;
        self.autonomy().err().map(|refusal| self.needs_approval(refusal)).transpose()
    }

    fn permit(&self) -> Permit {
        let notes = self.notes().to_vec();
        let (action, rule) = (self.action.clone(), self.rule().cloned());
        let (quota, flow) = (self.quota(), self.flow_causes());
        Permit { action, quota, rule, flow, notes, spends: None, standing: None }
    }

    fn needs_approval(&self, refusal: Refusal) -> Result<NeedsApproval, Refusal> {
        if refusal.verdict == Verdict::ApprovalRequired && self.forced_refusal.is_none() {
            let forced = self.is_single_use.then_some(HoldCause::SingleUse);
            let foreseen = foreseen_hold(&self.action.tool, self.flow_findings());
            let holds = self
                .holds()
                .into_iter()
                .map(|(kind, _)| kind)
                .chain(forced)
                .chain(foreseen)
                .collect();
            return Ok(NeedsApproval { permit: self.permit(), reason: refusal.why, holds });
        }
        Err(refusal)
    }

    /// Every check by name, with what it found.
    pub fn check_results(&self) -> impl Iterator<Item = (&'static str, Result<(), Refusal>)> {
        CHECKS.iter().map(|(name, check)| (*name, check(self)))
    }

    pub(super) fn scope(&self) -> Result<(), Refusal> {
        let needed = self.action.tool.kind.scope();
        require(
            self.action.caller.connection().scopes.cover(needed),
            Verdict::InsufficientScope,
            || format!("this needs the scope {needed}; ask the owner for a credential that has it"),
        )
    }

    pub(super) fn perimeter(&self) -> Result<(), Refusal> {
        require(!self.action.tool.policy.forbidden, Verdict::ForbiddenTool, || {
            "no agent may use this tool; do not look for another way to do the same".into()
        })
    }

    pub(super) fn grant(&self) -> Result<(), Refusal> {
        require(self.grant.allowed != Some(false), Verdict::NotGranted, || {
            "this connection may not use this tool; ask the owner to grant it".into()
        })?;
        let strays = self.facts.effects.as_ref().is_ok_and(|effects| effects.leaves_folders);
        require(!strays, Verdict::NotGranted, || OUTSIDE_FOLDERS.to_owned())
    }

    pub(super) fn pin(&self) -> Result<(), Refusal> {
        require(self.action.tool.is_pinned, Verdict::ToolChanged, || {
            "this tool's definition is new or has changed; ask the owner to review and accept it"
                .into()
        })
    }

    fn arguments(&self) -> Result<(), Refusal> {
        let Action { tool, arguments, .. } = &self.action;
        let fits = self.fits_schema.get_or_init(|| tool.schema.check(arguments.json())).clone();
        let understood = self.facts.effects.as_ref().map(drop).map_err(Clone::clone);
        fits.and(understood).map_err(|Invalid(why)| {
            Refusal::new(
                Verdict::InvalidArguments,
                format!("{why}; correct the arguments and call again"),
            )
        })
    }

    pub(super) fn clearance(&self) -> Result<(), Refusal> {
        let Action { caller, tool, .. } = &self.action;
        let written = self.facts.effects.as_ref().ok().and_then(|effects| effects.writes);
        let needed = tool.policy.classification.max(written.unwrap_or(Classification::Public));
        require(caller.may_hold(needed), Verdict::ConfidentialRefused, || {
            let secrets = tool.policy.secrets.as_ref().filter(|_| written.is_some());
            let secret = secrets.and_then(|it| it.find_in_json(self.action.arguments.json()));
            let cause = secret
                .map(|kind| format!(", and this holds a secret ({kind})"))
                .unwrap_or_default();
            format!(
                "the zone {} may not handle {needed} data{cause}; do not retry under a lower label, \
                 and tell the user to use a client in a zone that may",
                caller.connection().zone
            )
        })
    }

    fn rules(&self) -> Result<(), Refusal> {
        let why = match self.rule_result() {
            RuleResult::Silent | RuleResult::NeedsHuman(_) => return Ok(()),
            RuleResult::Refused(rule) => {
                format!("the owner's rule `{rule}` forbids this call; do not work around it")
            }
            RuleResult::OverBudget(rule) => format!(
                "these arguments are too large for the owner's rule `{rule}` to check; \
                 split the work into smaller calls"
            ),
            RuleResult::Failed(rule) => {
                format!(
                    "the owner's rule `{rule}` could not be evaluated on these arguments; tell the user"
                )
            }
        };
        Err(Refusal::new(Verdict::RuleRefused, why))
    }

    pub(super) fn flow(&self) -> Result<(), Refusal> {
        let refused = self.flow_findings().iter().find(|it| it.mode == FlowMode::Refuse);
        refused.map_or(Ok(()), |FlowFinding { why, .. }| {
            let why = format!("{why}; do not look for another way to do it, and tell the user");
            Err(Refusal::new(Verdict::FlowRefused, why))
        })
    }

    fn login(&self) -> Result<(), Refusal> {
        self.facts
            .missing_login
            .as_ref()
            .map_or(Ok(()), |why| Err(Refusal::new(Verdict::LoginRequired, why)))
    }

    pub(super) fn rate(&self) -> Result<(), Refusal> {
        let Some(Quota { limit, .. }) = self.quota() else { return Ok(()) };
        require(self.facts.quota_used < limit, Verdict::RateLimited, || {
            format!("this connection may run this tool {limit} times an hour; try again later")
        })
    }

    pub(super) fn autonomy(&self) -> Result<(), Refusal> {
        self.forced_refusal.clone().map_or(Ok(()), Err)?;
        let reasons: Vec<_> = self.holds().into_iter().map(|(_, why)| why).collect();
        let why =
            Some(reasons.join("; ")).filter(|why| !why.is_empty()).or(self.forced_approval.clone());
        why.map_or(Ok(()), |why| Err(Refusal::new(Verdict::ApprovalRequired, why)))
    }

    /// Each cause that the policy has to hold the call. The human is told of them all.
    fn holds(&self) -> Vec<(HoldCause, String)> {
        let (policy, trust) = (&self.action.tool.policy, self.action.caller.connection().trust);
        let single_use = |why| vec![(HoldCause::SingleUse, why)];
        let mut holds = match policy.quorum {
            needed @ 2.. => {
                single_use(format!("this tool always needs the approval of {needed} humans"))
            }
            _ if policy.requires_approval => {
                single_use("this tool always needs a human's approval".to_owned())
            }
            _ => Vec::new(),
        };
        holds.extend(self.flow_findings().iter().map(|it| (it.cause.hold(), it.why.clone())));
        if let RuleResult::NeedsHuman(rules) = self.rule_result() {
            let why = |rule| format!("the rule `{rule}` calls for a human's approval");
            holds.extend(rules.iter().map(|rule| (HoldCause::Rule(rule.clone()), why(rule))));
        }
        let floor = policy.floor_under(&self.grant);
        if trust < floor && policy.quorum < 2 && !policy.requires_approval {
            let why = format!("this tool needs a human's approval below trust {floor}");
            holds.push((HoldCause::Trust, format!("{why}, and the connection has {trust}")));
        }
        holds
    }

    fn quota(&self) -> Option<Quota> {
        Quota::on(&self.action.caller, &self.action.tool)
    }
}

fn require(holds: bool, verdict: Verdict, why: impl FnOnce() -> String) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::new(verdict, why())) }
}

#[cfg(test)]
mod tests;
