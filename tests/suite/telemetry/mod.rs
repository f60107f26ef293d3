//! Logs, metrics and traces.

mod logs;
mod metrics;
mod secrecy;
mod traces;

pub const METRICS: &str = "[telemetry]\nmetrics_listen = '127.0.0.1:0'\n";
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const CALLER_SPAN: &str = "b7ad6b7169203331";

/// A trace id, and a caller's `traceparent` within that trace.
fn trace(number: u8) -> (String, String) {
    let id = format!("{number:032x}");
    let parent = format!("00-{id}-{CALLER_SPAN}-01");
    (id, parent)
}
