//! Log lines on standard error.

use std::io::{self, IsTerminal};

use anyhow::Context;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, Registry, filter::filter_fn, fmt, layer::SubscriberExt};

use super::{is_ours, variable};

#[derive(Clone, Copy)]
pub struct Logs {
    level: LevelFilter,
    as_json: bool,
}

impl Logs {
    /// At the level that `DOORWARD_LOG` names, or else at `usual`.
    pub fn new(usual: LevelFilter, as_json: bool) -> anyhow::Result<Self> {
        let level = variable("DOORWARD_LOG").map_or(Some(usual), |level| level.parse().ok());
        let level = level
            .context("DOORWARD_LOG is not a level; write off, error, warn, info, debug or trace")?;
        Ok(Self { level, as_json })
    }

    /// Says why the program ends, whatever the level, and even if logging never started.
    pub fn fatal_as_json(cause: &anyhow::Error) {
        let layer = Self { level: LevelFilter::ERROR, as_json: true }.layer();
        let subscriber = tracing_subscriber::registry().with(layer);
        tracing::subscriber::with_default(subscriber, || tracing::error!("{cause:#}"));
    }

    /// It is shown no spans, so their fields stay out of the lines.
    pub(super) fn layer(self) -> impl Layer<Registry> {
        let lines = fmt::layer().with_writer(io::stderr).with_target(false);
        let lines = if self.as_json {
            lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
        } else {
            lines.with_ansi(io::stderr().is_terminal()).boxed()
        };
        let wanted =
            filter_fn(move |line| line.is_event() && is_ours(line) && *line.level() <= self.level);
        lines.with_filter(wanted.with_max_level_hint(self.level))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logging_alone_makes_no_span_at_any_level() {
        let layer = Logs { level: LevelFilter::TRACE, as_json: false }.layer();
        tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), || {
            assert!(tracing::info_span!("request").is_disabled());
        });
    }
}
