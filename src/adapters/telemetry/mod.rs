//! Logs, traces and metrics. The rest of the program writes to the `tracing` and `metrics` facades,
//! and this decides where that goes.

mod exporter;
mod logs;
mod prometheus;
pub mod propagation;
mod traces;

use tracing::{Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt};

pub use self::{logs::Logs, prometheus::Prometheus, traces::Traces};

pub fn install(logs: Logs, traces: Option<&Traces>) -> anyhow::Result<()> {
    Ok(tracing::subscriber::set_global_default(subscriber(logs, traces))?)
}

/// Without `traces`, no span is ever made.
///
/// One filter over all layers turns away what none of them wants. Left to a layer's own filter, a
/// library that only asks whether it may log would make that layer skip our next line.
fn subscriber(logs: Logs, traces: Option<&Traces>) -> impl Subscriber + Send + Sync + use<> {
    let (level, has_traces) = (logs.level, traces.is_some());
    let wanted = filter_fn(move |metadata| {
        is_ours(metadata)
            && if metadata.is_span() { has_traces } else { *metadata.level() <= level }
    });
    tracing_subscriber::registry()
        .with(logs.layer())
        .with(traces.map(Traces::layer))
        .with(wanted.with_max_level_hint(level.max(LevelFilter::INFO)))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn logging_everything() -> impl Subscriber + Send + Sync {
        subscriber(Logs { level: LevelFilter::TRACE, as_json: false }, None)
    }

    #[test]
    fn logging_alone_makes_no_span_at_any_level() {
        tracing::subscriber::with_default(logging_everything(), || {
            assert!(tracing::info_span!("request").is_disabled());
        });
    }

    #[test]
    fn a_library_that_asks_whether_it_may_log_is_told_no() {
        let asked = tracing::subscriber::with_default(tracing_subscriber::registry(), || {
            tracing::info_span!(target: "sqlx", "notice").metadata().unwrap()
        });
        assert!(!logging_everything().enabled(asked));
    }
}
