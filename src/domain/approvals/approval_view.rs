//! What a human is shown of a held call: the server's facts, and apart from them the agent's claims.

use super::agent_workflow::{Consequence, Evidence, Proposal, Workflow};
use super::approval::{Approval, HeldCall};
use super::policy::ApprovalPolicy;
use crate::domain::primitives::{Time, WorkflowId};

/// A request that is open.
pub struct ApprovalView {
    pub approval: Approval,
    pub held: HeldCall,
    pub claims: Option<AgentJustification>,
    /// How many count towards its quorum.
    pub approvals: u32,
    pub may_stand: bool,
}

/// The agent wrote all of this, and nobody has checked it.
pub struct AgentJustification {
    pub workflow_id: WorkflowId,
    pub intent: String,
    pub scenario: Option<String>,
    pub evidence: Vec<Evidence>,
    /// Added after the decision, and so no part of what was decided on.
    pub later_evidence: Vec<Evidence>,
    pub summary: String,
    pub consequence: Consequence,
}

impl ApprovalView {
    /// `None` once there is nothing left to approve or withdraw.
    pub fn new(
        mut approval: Approval,
        claims: Option<AgentJustification>,
        policy: &ApprovalPolicy,
        now: Time,
    ) -> Option<Self> {
        let (approvals, may_stand) =
            (approval.approvals(policy), approval.may_stand(policy).is_ok());
        let held = approval.held.take().filter(|_| approval.state_at(now).is_open())?;
        Some(Self { approval, held, claims, approvals, may_stand })
    }
}

impl AgentJustification {
    /// `None` if the request was decided before the proposal came.
    pub fn new(approval: &Approval, mut workflow: Workflow, proposal: Proposal) -> Option<Self> {
        let seen = approval.decisions.first().and_then(|decided| decided.claims_seen);
        let evidence_seen = seen.unwrap_or(usize::MAX).checked_sub(1)?;
        Some(Self {
            later_evidence: workflow.evidence.split_off(evidence_seen.min(workflow.evidence.len())),
            workflow_id: workflow.id,
            intent: workflow.intent,
            scenario: workflow.scenario,
            evidence: workflow.evidence,
            summary: proposal.summary,
            consequence: proposal.consequence,
        })
    }

    /// The proposal, and each piece of evidence. They are only ever added to.
    pub fn count(&self) -> usize {
        1 + self.evidence.len()
    }
}
