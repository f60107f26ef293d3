use serde::Deserialize;

use super::key_error::KeyError;
use super::value::{CountSetting, SizeSetting};
use crate::domain::approvals::ApprovalPolicy;
use crate::domain::primitives::JsonLimits;

const MIB: usize = 1 << 20;
/// Requests, notes and replies are held in memory whole.
const MAX_BYTES: usize = 1024 * MIB;
/// JSON is walked by recursion, and `serde_json` itself stops here.
const MAX_JSON_DEPTH: usize = JsonLimits::WIDEST.depth;
/// Each value takes at least a byte of a request.
const MAX_JSON_VALUES: usize = MAX_BYTES;

const MAX_PER_CONNECTION: usize = 1_000_000;

#[derive(Debug, Clone, Copy)]
pub struct LimitsConfig {
    pub request_bytes: usize,
    pub json: JsonLimits,
    pub note_bytes: usize,
    pub upstream_reply_bytes: usize,
    pub pending_approvals: u32,
    pub workflows_per_day: u32,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `request_bytes`")]
pub struct LimitsSection {
    request_bytes: SizeSetting,
    json_depth: CountSetting,
    json_values: CountSetting,
    note_bytes: SizeSetting,
    upstream_reply_bytes: SizeSetting,
    pending_approvals: CountSetting,
    workflows_per_day: CountSetting,
}

impl Default for LimitsSection {
    fn default() -> Self {
        let (json, approvals) = (JsonLimits::default(), ApprovalPolicy::default());
        Self {
            request_bytes: SizeSetting(4 * MIB),
            json_depth: CountSetting(json.depth),
            json_values: CountSetting(json.values),
            note_bytes: SizeSetting(2 * MIB),
            upstream_reply_bytes: SizeSetting(16 * MIB),
            pending_approvals: CountSetting(approvals.max_pending as usize),
            workflows_per_day: CountSetting(approvals.workflows_per_day as usize),
        }
    }
}

impl LimitsSection {
    pub fn resolve(self) -> Result<LimitsConfig, KeyError> {
        Ok(LimitsConfig {
            request_bytes: bounded("request_bytes", self.request_bytes.0, MAX_BYTES)?,
            json: JsonLimits {
                depth: bounded("json_depth", self.json_depth.0, MAX_JSON_DEPTH)?,
                values: bounded("json_values", self.json_values.0, MAX_JSON_VALUES)?,
            },
            pending_approvals: bounded(
                "pending_approvals",
                self.pending_approvals.0,
                MAX_PER_CONNECTION,
            )? as u32,
            workflows_per_day: bounded(
                "workflows_per_day",
                self.workflows_per_day.0,
                MAX_PER_CONNECTION,
            )? as u32,
            note_bytes: bounded("note_bytes", self.note_bytes.0, MAX_BYTES)?,
            upstream_reply_bytes: bounded(
                "upstream_reply_bytes",
                self.upstream_reply_bytes.0,
                MAX_BYTES,
            )?,
        })
    }
}

fn bounded(key: &str, limit: usize, most: usize) -> Result<usize, KeyError> {
    if (1..=most).contains(&limit) {
        return Ok(limit);
    }
    Err(KeyError::new(key, format!("write a value from 1 to {most}")))
}
