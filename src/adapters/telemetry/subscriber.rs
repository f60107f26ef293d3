use tracing::{Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt};

use super::{logs::LogOutput, traces::TraceOutput};

pub fn install(logs: LogOutput, traces: Option<&TraceOutput>) -> anyhow::Result<()> {
    Ok(tracing::subscriber::set_global_default(subscriber(logs, traces))?)
}

impl LogOutput {
    /// Says why the program ends, whatever the level, and even if logging never started.
    pub fn fatal_as_json(cause: &anyhow::Error) {
        let subscriber = subscriber(Self { level: LevelFilter::ERROR, as_json: true }, None);
        tracing::subscriber::with_default(subscriber, || tracing::error!("{cause:#}"));
    }
}

/// Without `traces`, no span is ever made.
///
/// One filter over all layers turns away what none of them wants. Left to a layer's own filter, a
/// library that only asks whether it may log would make that layer skip our next line.
fn subscriber(
    logs: LogOutput,
    traces: Option<&TraceOutput>,
) -> impl Subscriber + Send + Sync + use<> {
    let (level, has_traces) = (logs.level, traces.is_some());
    let wanted = filter_fn(move |metadata| {
        is_ours(metadata)
            && if metadata.is_span() { has_traces } else { *metadata.level() <= level }
    });
    tracing_subscriber::registry()
        .with(logs.layer())
        .with(traces.map(TraceOutput::layer))
        .with(wanted.with_max_level_hint(level.max(LevelFilter::INFO)))
}

/// Libraries log and trace what they carry, such as queries and headers.
fn is_ours(metadata: &tracing::Metadata) -> bool {
    metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logging_everything() -> impl Subscriber + Send + Sync {
        subscriber(LogOutput { level: LevelFilter::TRACE, as_json: false }, None)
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
