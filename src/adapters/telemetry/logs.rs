//! Log lines on standard error.

use std::io::{self, IsTerminal};

use anyhow::Context;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, Registry, filter::filter_fn, fmt};

use super::environment::variable;

#[derive(Clone, Copy)]
pub struct LogOutput {
    pub(super) level: LevelFilter,
    pub(super) as_json: bool,
}

impl LogOutput {
    /// At the level that `DOORWARD_LOG` names, or else at `usual`.
    pub fn new(usual: LevelFilter, as_json: bool) -> anyhow::Result<Self> {
        let level = variable("DOORWARD_LOG").map_or(Some(usual), |level| level.parse().ok());
        let level = level
            .context("DOORWARD_LOG is not a level; write off, error, warn, info, debug or trace")?;
        Ok(Self { level, as_json })
    }

    /// It is shown no spans, so their fields stay out of the lines.
    pub(super) fn layer(self) -> impl Layer<Registry> {
        let lines = fmt::layer().with_writer(io::stderr).with_target(false);
        let lines = if self.as_json {
            lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
        } else {
            lines.with_ansi(io::stderr().is_terminal()).boxed()
        };
        lines.with_filter(filter_fn(|metadata| metadata.is_event()))
    }
}
