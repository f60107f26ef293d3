//! How much each command tells of itself, and in what form.

use tracing::level_filters::LevelFilter;

use super::{Context, output};
use crate::{
    adapters::telemetry::{self, Logs, Traces},
    app::config::{Config, LogFormat},
};

/// Any command but `serve` says for itself what went wrong.
pub fn start_for_command() -> anyhow::Result<()> {
    telemetry::install(Logs::new(LevelFilter::ERROR, false)?, None)
}

pub fn start_for_server(config: &Config) -> anyhow::Result<Option<Traces>> {
    let as_json = config.telemetry.log_format == LogFormat::Json;
    let logs = Logs::new(LevelFilter::INFO, as_json)?;
    let traces = Traces::from_environment()?;
    telemetry::install(logs, traces.as_ref())?;
    for warning in &config.warnings {
        if as_json { tracing::warn!("{warning}") } else { output::warning(warning) }
    }
    Ok(traces)
}

pub fn report_server_failure(context: &Context, cause: &anyhow::Error) {
    match LogFormat::asked_for(context.config.as_deref()) {
        Some(LogFormat::Json) => Logs::fatal_as_json(cause),
        _ => output::failure(cause),
    }
}
