use super::flow_check::FlowCause;
use crate::domain::access::Classification;
use crate::domain::approvals::Approval;
use crate::domain::primitives::{ApprovalId, NotePath, RuleName};
use crate::domain::tools::{Action, Quota};

/// Proof that an action passed every check. Only this module makes one, and it cannot be copied.
#[derive(Debug)]
pub struct Permit {
    pub(super) action: Action,
    pub(super) quota: Option<Quota>,
    pub(super) rule: Option<RuleName>,
    pub(super) flow: Vec<FlowCause>,
    pub(super) notes: Vec<(NotePath, Classification)>,
    /// The approval as it is, and as it will be once spent.
    pub(super) spends: Option<Box<[Approval; 2]>>,
    pub(super) standing: Option<ApprovalId>,
}

impl Permit {
    #[cfg(test)]
    pub fn unchecked(action: Action) -> Self {
        Self {
            action,
            quota: None,
            rule: None,
            flow: Vec::new(),
            notes: Vec::new(),
            spends: None,
            standing: None,
        }
    }

    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The approval that the commit must spend, as it will then be.
    pub fn spends(&self) -> Option<&Approval> {
        self.spends.as_deref().map(|[_, spent]| spent)
    }

    /// The standing approval whose use the commit must count.
    pub fn standing(&self) -> Option<ApprovalId> {
        self.standing
    }

    /// What to store over the spent approval, if the call turns out not to run.
    pub fn returns(&self) -> Option<Approval> {
        self.spends.as_deref().map(|[unspent, _]| unspent.clone().unspent())
    }

    /// The notes that the action is expected to change.
    pub fn notes(&self) -> &[(NotePath, Classification)] {
        &self.notes
    }

    /// The rule that asked for the approval, if one did.
    pub fn rule(&self) -> Option<&RuleName> {
        self.rule.as_ref()
    }

    /// What the flow check had against the action, all of which a human has let pass.
    pub fn flow(&self) -> &[FlowCause] {
        &self.flow
    }

    /// The quota that the commit must count against.
    pub fn quota(&self) -> Option<&Quota> {
        self.quota.as_ref()
    }
}
