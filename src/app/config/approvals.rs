use std::time::Duration;

use serde::Deserialize;

use super::{key_error::ConfigKeyError, limits::LimitsConfig, setting_types};
use crate::domain::approvals::ApprovalPolicy;

const MAX_TTL: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_WAIT: Duration = Duration::from_secs(3600);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `ttl`")]
pub struct ApprovalsSection {
    ttl: Option<setting_types::DurationSetting>,
    wait: Option<setting_types::DurationSetting>,
    standing_max: Option<setting_types::DurationSetting>,
    passkey: Option<PasskeySetting>,
}

#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`optional` or `required`")]
enum PasskeySetting {
    Optional,
    Required,
}

impl ApprovalsSection {
    pub fn resolve(self, limits: &LimitsConfig) -> Result<ApprovalPolicy, ConfigKeyError> {
        let usual = ApprovalPolicy::default();
        let ttl = self.ttl.map_or(usual.ttl, |ttl| ttl.0);
        let wait = self.wait.map_or(usual.wait, |wait| wait.0);
        if ttl.is_zero() || ttl > MAX_TTL {
            return Err(ConfigKeyError::new(
                "ttl",
                "write a duration above zero, of at most 30 days",
            ));
        }
        if wait > MAX_WAIT {
            return Err(ConfigKeyError::new(
                "wait",
                "write at most an hour; many clients give up after 60s",
            ));
        }
        let standing_max = self.standing_max.map_or(usual.standing_max, |most| most.0);
        if standing_max > MAX_TTL {
            return Err(ConfigKeyError::new(
                "standing_max",
                "write at most 30 days, or \"0s\" for none",
            ));
        }
        Ok(ApprovalPolicy {
            ttl,
            wait,
            standing_max,
            requires_passkey: matches!(self.passkey, Some(PasskeySetting::Required)),
            max_pending: limits.pending_approvals,
            workflows_per_day: limits.workflows_per_day,
        })
    }
}
