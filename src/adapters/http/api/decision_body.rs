//! What a human sends to decide on a request, and what they are answered.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_with::{As, DisplayFromStr};
use utoipa::ToSchema;

use crate::domain::approvals::{ApprovalChoice, ApprovalState, Comment};
use crate::domain::primitives::{ApprovalId, Digest, Time};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = DecisionBody)]
pub struct DecisionRequest {
    #[schema(value_type = ChoiceSchema)]
    pub decision: ApprovalChoice,
    #[schema(value_type = String)]
    pub action_digest: Digest,
    #[schema(value_type = Option<String>)]
    pub rationale: Option<Comment>,
    /// For the agent.
    #[schema(value_type = Option<String>)]
    pub message: Option<Comment>,
    pub standing: Option<StandingRequest>,
}

/// Lets later calls of the tool by that connection run unasked, until either bound is reached.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StandingRequest {
    #[schema(value_type = String, example = "1h")]
    #[serde(deserialize_with = "As::<DisplayFromStr>::deserialize")]
    pub r#for: humantime::Duration,
    pub calls: Option<u32>,
    /// The arguments that must stay as they are.
    #[serde(default)]
    pub same: BTreeSet<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WithdrawalRequest {
    /// For the agent.
    #[schema(value_type = Option<String>)]
    pub message: Option<Comment>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DecidedBody)]
pub struct DecisionResponse {
    #[schema(value_type = String)]
    pub approval_request_id: ApprovalId,
    #[schema(value_type = String)]
    pub action_digest: Digest,
    #[schema(value_type = ChoiceSchema)]
    pub decision: ApprovalChoice,
    #[schema(value_type = String)]
    pub state: ApprovalState,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Time,
}

/// Describes an `ApprovalChoice`.
#[derive(ToSchema)]
#[schema(as = Choice, rename_all = "UPPERCASE", description = "")]
#[expect(dead_code, reason = "only its schema is used")]
pub enum ChoiceSchema {
    Approve,
    Deny,
}
