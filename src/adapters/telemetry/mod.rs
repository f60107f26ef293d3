//! Logs, traces and metrics. The rest of the program writes to the `tracing` and `metrics` facades,
//! and this decides where that goes.

mod exporter;
mod logs;
mod prometheus;
pub mod propagation;
mod traces;

use tracing_subscriber::{layer::SubscriberExt, util::SubscriberInitExt};

pub use self::{logs::Logs, prometheus::Prometheus, traces::Traces};

/// Without `traces` nothing is interested in spans, so none is ever made.
pub fn install(logs: Logs, traces: Option<&Traces>) -> anyhow::Result<()> {
    let logging = tracing_subscriber::registry().with(logs.layer());
    Ok(match traces {
        Some(traces) => logging.with(traces.layer()).try_init(),
        None => logging.try_init(),
    }?)
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// Libraries log and trace what they carry, such as queries and headers.
fn is_ours(metadata: &tracing::Metadata) -> bool {
    metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
}
