use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use utoipa::ToSchema;

use crate::domain::approvals::{AgentJustification, ApprovalView, StandingApproval};

/// An open request as JSON, for `/human/approvals` and for `approval list --json`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Docket, description = "An open request")]
pub struct ApprovalBody {
    approval_request_id: String,
    action_digest: String,
    state: String,
    connection: String,
    principal: String,
    zone: String,
    tool: String,
    /// The call only asks for suggestions for an argument.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    completion: bool,
    /// The very bytes that would be forwarded.
    #[schema(value_type = Object)]
    arguments: Option<Box<RawValue>>,
    /// The input responses and request state that would be forwarded with them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    answers: Option<Box<RawValue>>,
    reason: String,
    /// How many different humans must approve, and how many have.
    quorum: u32,
    approvals: u32,
    /// Whether its approval may be a standing one.
    may_stand: bool,
    #[schema(format = DateTime)]
    requested_at: String,
    #[schema(format = DateTime)]
    expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    agent_claims: Option<Value>,
}

impl From<ApprovalView> for ApprovalBody {
    fn from(ApprovalView { approval, held, claims, approvals, may_stand }: ApprovalView) -> Self {
        Self {
            approval_request_id: approval.id.to_string(),
            action_digest: approval.action_digest.to_string(),
            state: approval.state.to_string(),
            connection: approval.connection.to_string(),
            principal: approval.principal.to_string(),
            zone: approval.zone.to_string(),
            tool: approval.tool,
            completion: held.target.is_completion(),
            arguments: RawValue::from_string(held.arguments).ok(),
            answers: held.answers.and_then(|answers| RawValue::from_string(answers).ok()),
            reason: approval.reason,
            quorum: approval.requirements.quorum.needed,
            approvals,
            may_stand,
            requested_at: approval.requested_at.to_string(),
            expires_at: approval.expires_at.to_string(),
            agent_claims: claims.map(claims_body),
        }
    }
}

fn claims_body(claims: AgentJustification) -> Value {
    let always = [
        ("workflowId", json!(claims.workflow_id)),
        ("intent", json!(claims.intent)),
        ("evidence", json!(claims.evidence)),
        ("summary", json!(claims.summary)),
        ("consequence", json!(claims.consequence)),
    ];
    let scenario = claims.scenario.map(|scenario| ("scenario", json!(scenario)));
    let later = Some(claims.later_evidence).filter(|later| !later.is_empty());
    always.into_iter().chain(scenario).chain(later.map(|it| ("laterEvidence", json!(it)))).collect()
}

/// A standing approval as JSON, for `/human/standing-approvals` and for `approval standing --json`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = StandingApproval, description = "A standing approval")]
pub struct StandingBody {
    /// The request on which it was given.
    approval_request_id: String,
    connection: String,
    principal: String,
    zone: String,
    tool: String,
    same: BTreeSet<String>,
    calls: Option<u32>,
    used: u32,
    by: String,
    #[schema(format = DateTime)]
    ends_at: String,
}

impl From<StandingApproval> for StandingBody {
    fn from(standing: StandingApproval) -> Self {
        Self {
            approval_request_id: standing.id.to_string(),
            connection: standing.connection.to_string(),
            principal: standing.principal.to_string(),
            zone: standing.zone.to_string(),
            tool: standing.tool,
            same: standing.same,
            calls: standing.calls,
            used: standing.used,
            by: standing.by.to_string(),
            ends_at: standing.ends_at.to_string(),
        }
    }
}
