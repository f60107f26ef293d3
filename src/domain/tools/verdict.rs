use serde::{Deserialize, Serialize};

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
    strum::VariantNames,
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
    FlowRefused,
    LoginRequired,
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
