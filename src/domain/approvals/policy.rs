use std::time::Duration;

use serde::Serialize;

const USUAL_STANDING_MAX: Duration = Duration::from_secs(24 * 3600);

/// A setting at its default is left out of `policy_hash`, so that an upgrade does not change that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct ApprovalPolicy {
    pub ttl: Duration,
    /// How long a held call stays open for a decision.
    pub wait: Duration,
    /// For each connection.
    pub max_pending: u32,
    /// For each connection.
    pub workflows_per_day: u32,
    /// The longest that a standing approval lasts. Zero forbids them.
    #[serde(skip_serializing_if = "is_usual")]
    pub standing_max: Duration,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub requires_passkey: bool,
}

impl Default for ApprovalPolicy {
    fn default() -> Self {
        Self {
            ttl: Duration::from_secs(3600),
            wait: Duration::ZERO,
            max_pending: 100,
            workflows_per_day: 1000,
            standing_max: USUAL_STANDING_MAX,
            requires_passkey: false,
        }
    }
}

fn is_usual(standing_max: &Duration) -> bool {
    *standing_max == USUAL_STANDING_MAX
}
