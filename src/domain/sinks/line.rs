use serde::{Deserialize, Serialize};
use serde_json::json;

use super::outage::SinkOutage;
use crate::domain::primitives::{
    ApprovalId, CallId, Principal, SinkName, TenantName, Time, to_text,
};
use crate::domain::tools::{Outcome, Verdict};

pub const CHECKPOINT: &str = "checkpoint";
pub const SINK_FAILING: &str = "sink.failing";

/// One line of JSON for a sink, without its newline.
#[derive(Debug, Clone)]
pub struct SinkLine {
    pub bytes: Vec<u8>,
    pub summary: LineSummary,
}

/// What sinks go by. It is read loosely, so that an event from a newer version is delivered too.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct LineSummary {
    pub event: String,
    pub index: Option<u64>,
    pub time: Option<Time>,
    pub call: Option<CallId>,
    pub approval: Option<ApprovalId>,
    pub principal: Option<Principal>,
    pub tool: Option<String>,
    pub verdict: Option<Verdict>,
    pub outcome: Option<Outcome>,
    pub sink: Option<SinkName>,
}

impl SinkLine {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { summary: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
    }

    pub fn checkpoint(tenant: &TenantName, note: &str) -> Self {
        #[derive(Serialize)]
        struct InOrder<'a> {
            event: &'a str,
            tenant: &'a TenantName,
            note: &'a str,
        }
        Self::new(to_text(&InOrder { event: CHECKPOINT, tenant, note }).into())
    }

    pub fn outage(outage: &SinkOutage) -> Self {
        Self::new(json!({"event": SINK_FAILING, "sink": outage.sink}).to_string().into())
    }
}

pub fn json_lines(lines: &[SinkLine]) -> Vec<u8> {
    lines.iter().flat_map(|line| [line.bytes.as_slice(), b"\n"]).collect::<Vec<_>>().concat()
}
