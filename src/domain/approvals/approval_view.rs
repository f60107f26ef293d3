//! What a human is shown of a held call: the server's facts, and apart from them the agent's claims.

use serde::Serialize;
use serde_json::value::RawValue;

use super::approval::{Approval, ApprovalState};
use super::workflow::{Consequence, Evidence, Proposal, Workflow};
use crate::domain::primitives::{
    ApprovalId, ConnectionId, Digest, Principal, Time, WorkflowId, ZoneName,
};

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalView {
    #[schema(value_type = String)]
    pub approval_request_id: ApprovalId,
    #[schema(value_type = String)]
    pub action_digest: Digest,
    #[schema(value_type = String)]
    pub state: ApprovalState,
    #[schema(value_type = String)]
    pub connection: ConnectionId,
    #[schema(value_type = String)]
    pub principal: Principal,
    #[schema(value_type = String)]
    pub zone: ZoneName,
    pub tool: String,
    /// The call only asks for suggestions for an argument.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub completion: bool,
    /// The very bytes that would be forwarded.
    #[schema(value_type = Object)]
    pub arguments: Box<RawValue>,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub requested_at: Time,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub agent_claims: Option<AgentJustification>,
}

/// The agent wrote all of this, and nobody has checked it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentJustification {
    pub workflow_id: WorkflowId,
    pub intent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    pub evidence: Vec<Evidence>,
    /// Added after the decision, and so no part of what was decided on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later_evidence: Vec<Evidence>,
    pub summary: String,
    pub consequence: Consequence,
}

impl ApprovalView {
    /// `None` once there is nothing left to approve or withdraw.
    pub fn new(
        approval: Approval,
        agent_claims: Option<AgentJustification>,
        now: Time,
    ) -> Option<Self> {
        let state = approval.state_at(now);
        let held = approval.held.filter(|_| state.is_open())?;
        Some(Self {
            approval_request_id: approval.id,
            action_digest: approval.action_digest,
            state,
            connection: approval.connection,
            principal: approval.principal,
            zone: approval.zone,
            tool: approval.tool,
            completion: held.target.is_completion(),
            arguments: RawValue::from_string(held.arguments).ok()?,
            reason: approval.reason,
            requested_at: approval.requested_at,
            expires_at: approval.expires_at,
            agent_claims,
        })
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
