use serde::Deserialize;

use super::setting_types::{BoundedSetting, CountSetting, SizeSetting};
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `request_bytes`")]
pub struct LimitsSection {
    request_bytes: Limit<SizeSetting, MAX_BYTES>,
    json_depth: Limit<CountSetting, MAX_JSON_DEPTH>,
    json_values: Limit<CountSetting, MAX_JSON_VALUES>,
    note_bytes: Limit<SizeSetting, MAX_BYTES>,
    upstream_reply_bytes: Limit<SizeSetting, MAX_BYTES>,
    pending_approvals: Limit<CountSetting, MAX_PER_CONNECTION>,
    workflows_per_day: Limit<CountSetting, MAX_PER_CONNECTION>,
}

type Limit<T, const MOST: usize> = Option<BoundedSetting<T, MOST>>;

impl LimitsSection {
    pub fn resolve(self) -> LimitsConfig {
        let (json, usual) = (JsonLimits::default(), ApprovalPolicy::default());
        LimitsConfig {
            request_bytes: self.request_bytes.map_or(4 * MIB, |it| it.0),
            json: JsonLimits {
                depth: self.json_depth.map_or(json.depth, |it| it.0),
                values: self.json_values.map_or(json.values, |it| it.0),
            },
            note_bytes: self.note_bytes.map_or(2 * MIB, |it| it.0),
            upstream_reply_bytes: self.upstream_reply_bytes.map_or(16 * MIB, |it| it.0),
            pending_approvals: self.pending_approvals.map_or(usual.max_pending, |it| it.0 as u32),
            workflows_per_day: self
                .workflows_per_day
                .map_or(usual.workflows_per_day, |it| it.0 as u32),
        }
    }
}
