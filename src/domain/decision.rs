//! The one decision: may this action run? The first check that fails gives the verdict.

mod outlook;
mod petition;

use std::sync::{Arc, OnceLock};

pub use self::{
    outlook::outlook,
    petition::{Hearing, Occasion, Petition, Standing, refusal_on},
};
use super::{
    Invalid,
    action::{Action, Arguments, Footprint},
    approval::Approval,
    caller::Caller,
    classification::Classification,
    name::RuleName,
    note::{path::NotePath, write::Denial},
    policy::{grant::Grant, rule::Ruling},
    quota::Quota,
    tool::Tool,
    verdict::{Refusal, Verdict},
};

/// Proof that an action passed every check. Only this module makes one, and it cannot be copied.
#[derive(Debug)]
pub struct Permit {
    action: Action,
    quota: Option<Quota>,
    notes: Vec<(NotePath, Classification)>,
    /// The approval as it is, and as it will be once spent.
    spends: Option<Box<[Approval; 2]>>,
}

impl Permit {
    #[cfg(test)]
    pub fn unchecked(action: Action) -> Self {
        Self { action, quota: None, notes: Vec::new(), spends: None }
    }

    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The approval that the commit must spend, as it will then be.
    pub fn spends(&self) -> Option<&Approval> {
        self.spends.as_deref().map(|[_, spent]| spent)
    }

    /// What to store over the spent approval, if the call turns out not to run.
    pub fn returns(&self) -> Option<Approval> {
        self.spends.as_deref().map(|[unspent, _]| unspent.clone().unspent())
    }

    /// The notes that the action is expected to change.
    pub fn notes(&self) -> &[(NotePath, Classification)] {
        &self.notes
    }

    /// The quota that the commit must count against.
    pub fn quota(&self) -> Option<&Quota> {
        self.quota.as_ref()
    }
}

#[derive(Debug)]
pub enum Decision {
    Permit(Permit),
    Refuse(Refusal),
    /// Only a human's approval is missing.
    Petition(Petition),
}

/// What the decision needs to know that only I/O can tell.
#[derive(Debug, Clone)]
pub struct Facts {
    /// What the tool would touch, or why it cannot make sense of the arguments.
    pub footprint: Result<Footprint, Invalid>,
    /// How much of [`Quota::on`] this caller and tool is used.
    pub quota_used: u32,
}

/// An action with all that bears on it.
#[derive(Debug)]
pub struct Case {
    action: Action,
    facts: Facts,
    grant: Grant,
    /// These two are costly, so each is found once, and only if no earlier check refuses the call.
    fits_schema: OnceLock<Result<(), Invalid>>,
    ruling: OnceLock<Ruling>,
    /// This and `insistence` can only make the verdict stricter.
    obstacle: Option<Refusal>,
    insistence: Option<String>,
}

type Check = fn(&Case) -> Result<(), Refusal>;

const CHECKS: [(&str, Check); 9] = [
    ("scope", Case::scope),
    ("perimeter", Case::perimeter),
    ("grant", Case::grant),
    ("pin", Case::pin),
    ("arguments", Case::arguments),
    ("clearance", Case::clearance),
    ("rules", Case::rules),
    ("rate limit", Case::rate),
    ("human", Case::autonomy),
];

/// The checks that need no look at the arguments.
const ACCESS: usize = 4;
/// The checks before the rate limit, which do not depend on when an action runs.
const SCREENING: usize = 7;

/// Whether any call of `tool` by this caller could pass. Other tools are left out of its lists.
pub fn is_offered(caller: &Caller, tool: &Tool) -> bool {
    !tool.terms.forbidden
        && tool.is_pinned
        && caller.may_hold(tool.terms.classification)
        && caller.connection().grants.for_tool(&tool.name).allowed != Some(false)
}

impl Case {
    pub fn new(action: Action, facts: Facts) -> Self {
        let grant = action.caller.connection().grants.for_tool(&action.tool.name);
        let (fits_schema, ruling) = Default::default();
        Self { fits_schema, ruling, grant, action, facts, obstacle: None, insistence: None }
    }

    /// The case of a call that is refused whatever its arguments, which are then left unread.
    pub fn if_barred(
        caller: &Arc<Caller>,
        tool: &Arc<Tool>,
        sent: &Arc<Arguments>,
    ) -> Option<Self> {
        let (caller, tool, arguments) = (caller.clone(), tool.clone(), sent.clone());
        let facts = Facts { footprint: Ok(Footprint::default()), quota_used: 0 };
        let case = Self::new(Action { caller, tool, arguments, is_completion: false }, facts);
        CHECKS.iter().take(ACCESS).any(|(_, check)| check(&case).is_err()).then_some(case)
    }

    /// What the action would have led to is refused, and so it is too.
    pub fn obstructed(self, refusal: Refusal) -> Self {
        Self { obstacle: Some(refusal), ..self }
    }

    /// Calls for a human even if the policy does not.
    pub fn insisting(self, reason: &str) -> Self {
        Self { insistence: Some(reason.to_owned()), ..self }
    }

    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The rule that spoke most strictly, once the checks have got as far as the rules.
    pub fn rule(&self) -> Option<&RuleName> {
        self.ruling.get()?.rule()
    }

    fn ruling(&self) -> &Ruling {
        self.ruling.get_or_init(|| Ruling::on(&self.action))
    }

    pub fn decide(&self) -> Decision {
        match CHECKS.iter().try_for_each(|(_, check)| check(self)) {
            Ok(()) => Decision::Permit(self.permit()),
            Err(refusal) => {
                self.petition(refusal).map_or_else(Decision::Refuse, Decision::Petition)
            }
        }
    }

    pub fn screen(&self) -> Result<(), Refusal> {
        CHECKS.iter().take(SCREENING).try_for_each(|(_, check)| check(self))
    }

    /// Screens an action that is to run later, and says whether it will need a human.
    pub fn as_proposal(&self) -> Result<Option<Petition>, Refusal> {
        self.screen()?;
        self.autonomy().err().map(|refusal| self.petition(refusal)).transpose()
    }

    fn permit(&self) -> Permit {
        let notes = self.facts.footprint.iter().flat_map(|it| it.notes.clone()).collect();
        Permit { action: self.action.clone(), quota: self.quota(), notes, spends: None }
    }

    fn petition(&self, refusal: Refusal) -> Result<Petition, Refusal> {
        if refusal.verdict == Verdict::ApprovalRequired && self.obstacle.is_none() {
            return Ok(Petition { permit: self.permit(), reason: refusal.why });
        }
        Err(refusal)
    }

    /// Every check by name, with what it found.
    pub fn findings(&self) -> impl Iterator<Item = (&'static str, Result<(), Refusal>)> {
        CHECKS.iter().map(|(name, check)| (*name, check(self)))
    }

    fn scope(&self) -> Result<(), Refusal> {
        let needed = self.action.tool.kind.scope();
        require(
            self.action.caller.connection().scopes.cover(needed),
            Verdict::InsufficientScope,
            || format!("this needs the scope {needed}; ask the owner for a credential that has it"),
        )
    }

    fn perimeter(&self) -> Result<(), Refusal> {
        require(!self.action.tool.terms.forbidden, Verdict::ForbiddenTool, || {
            "no agent may use this tool; do not look for another way to do the same".into()
        })
    }

    fn grant(&self) -> Result<(), Refusal> {
        require(self.grant.allowed != Some(false), Verdict::NotGranted, || {
            "this connection may not use this tool; ask the owner to grant it".into()
        })?;
        let strays = self.facts.footprint.as_ref().is_ok_and(|footprint| footprint.leaves_folders);
        require(!strays, Verdict::NotGranted, || Denial::Outside.to_string())
    }

    fn pin(&self) -> Result<(), Refusal> {
        require(self.action.tool.is_pinned, Verdict::ToolChanged, || {
            "this tool's definition is new or has changed; ask the owner to review and accept it"
                .into()
        })
    }

    fn arguments(&self) -> Result<(), Refusal> {
        let Action { tool, arguments, .. } = &self.action;
        let fits = self.fits_schema.get_or_init(|| tool.schema.check(arguments.json())).clone();
        let understood = self.facts.footprint.as_ref().map(drop).map_err(Clone::clone);
        fits.and(understood).map_err(|Invalid(why)| {
            Refusal::new(
                Verdict::InvalidArguments,
                format!("{why}; correct the arguments and call again"),
            )
        })
    }

    fn clearance(&self) -> Result<(), Refusal> {
        let Action { caller, tool, .. } = &self.action;
        let written = self.facts.footprint.as_ref().ok().and_then(|footprint| footprint.writes);
        let needed = tool.terms.classification.max(written.unwrap_or(Classification::Public));
        require(caller.may_hold(needed), Verdict::ConfidentialRefused, || {
            format!(
                "the zone {} may not handle {needed} data; do not retry under a lower label, \
                 and tell the user to use a client in a zone that may",
                caller.connection().zone
            )
        })
    }

    fn rules(&self) -> Result<(), Refusal> {
        let why = match self.ruling() {
            Ruling::Silent | Ruling::NeedsHuman(_) => return Ok(()),
            Ruling::Refused(rule) => {
                format!("the owner's rule `{rule}` forbids this call; do not work around it")
            }
            Ruling::OverBudget(rule) => format!(
                "these arguments are too large for the owner's rule `{rule}` to check; \
                 split the work into smaller calls"
            ),
            Ruling::Failed(rule) => {
                format!(
                    "the owner's rule `{rule}` could not be evaluated on these arguments; tell the user"
                )
            }
        };
        Err(Refusal::new(Verdict::RuleRefused, why))
    }

    fn rate(&self) -> Result<(), Refusal> {
        let Some(Quota { limit, .. }) = self.quota() else { return Ok(()) };
        require(self.facts.quota_used < limit, Verdict::RateLimited, || {
            format!("this connection may run this tool {limit} times an hour; try again later")
        })
    }

    fn autonomy(&self) -> Result<(), Refusal> {
        self.obstacle.clone().map_or(Ok(()), Err)?;
        let (terms, trust) = (&self.action.tool.terms, self.action.caller.connection().trust);
        let floor = terms.floor_under(&self.grant);
        let why = match self.ruling() {
            _ if terms.requires_approval => "this tool always needs a human's approval".to_owned(),
            Ruling::NeedsHuman(rule) => format!("the rule `{rule}` calls for a human's approval"),
            _ if trust < floor => {
                format!(
                    "this tool needs a human's approval below trust {floor}, and the connection has {trust}"
                )
            }
            _ => match &self.insistence {
                Some(reason) => reason.clone(),
                None => return Ok(()),
            },
        };
        Err(Refusal::new(Verdict::ApprovalRequired, why))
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
