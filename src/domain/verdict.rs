use serde::{Deserialize, Serialize};

use super::{digest::Digest, id::ApprovalId, time::Time};

/// What came of asking. The names are part of the public interface.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Allowed,
    InsufficientScope,
    ForbiddenTool,
    NotGranted,
    ToolChanged,
    InvalidArguments,
    ConfidentialRefused,
    RuleRefused,
    RateLimited,
    ApprovalRequired,
    ApprovalDenied,
    ApprovalConsumed,
    LedgerUnavailable,
    OutcomeUnrecorded,
}

/// A verdict other than `allowed`, with why and what to do, for the caller alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub verdict: Verdict,
    pub why: String,
}

impl Refusal {
    pub fn new(verdict: Verdict, why: impl Into<String>) -> Self {
        Self { verdict, why: why.into() }
    }

    pub fn ledger_unavailable() -> Self {
        Self::new(
            Verdict::LedgerUnavailable,
            "the call could not be recorded, so nothing ran; try again shortly",
        )
    }

    pub fn outcome_unrecorded() -> Self {
        Self::new(
            Verdict::OutcomeUnrecorded,
            "the call may have run, but its outcome could not be recorded; do not repeat it, and tell the user",
        )
    }

    /// The same bytes for the same verdict and cause, through every door.
    pub fn text(&self, recorded: bool) -> String {
        let receipt = if recorded { " A receipt was written." } else { "" };
        format!("REFUSED ({}): {}.{receipt}", self.verdict, self.why)
    }
}

/// What a caller is told of its held call.
#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    #[schema(value_type = String)]
    pub approval_request_id: ApprovalId,
    #[schema(value_type = String)]
    pub action_digest: Digest,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Time,
    pub url: String,
    #[serde(skip)]
    pub reason: String,
}

impl Hold {
    pub fn text(&self) -> String {
        let Self { approval_request_id, expires_at, url, reason, .. } = self;
        format!(
            "HELD ({}): {reason}. Nothing has run. Ask the user to decide at {url} before {expires_at}. \
             Once they have approved, repeat the identical call, or call held_run with \
             approvalRequestId {approval_request_id}. A receipt was written.",
            Verdict::ApprovalRequired
        )
    }
}
