use serde::Serialize;
use serde_json::json;

use super::outage::SinkOutage;
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{TenantName, to_text};

pub const CHECKPOINT: &str = "checkpoint";
pub const SINK_FAILING: &str = "sink.failing";

/// One line of JSON for a sink, without its newline.
#[derive(Debug, Clone)]
pub struct SinkLine {
    pub bytes: Vec<u8>,
    pub summary: ParsedLedgerLine,
}

impl SinkLine {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { summary: ParsedLedgerLine::of_any_line(&bytes).unwrap_or_default(), bytes }
    }

    /// `None` unless the line is an entry.
    pub fn index(&self) -> Option<u64> {
        let is_entry = !["", CHECKPOINT, SINK_FAILING].contains(&self.summary.event.as_str());
        is_entry.then_some(self.summary.index)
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
