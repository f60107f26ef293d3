//! How much each command tells of itself, and in what form.

use tracing::level_filters::LevelFilter;

use super::{options::GlobalOptions, output};
use crate::adapters::telemetry;
use crate::adapters::telemetry::{LogOutput, TraceOutput};
use crate::app::config::{Config, LogFormat};

/// Any command but `serve` says for itself what went wrong.
pub fn start_for_command() -> anyhow::Result<()> {
    telemetry::install(LogOutput::new(LevelFilter::ERROR, false)?, None)
}

pub fn start_for_server(config: &Config) -> anyhow::Result<Option<TraceOutput>> {
    let as_json = config.telemetry.log_format == LogFormat::Json;
    let logs = LogOutput::new(LevelFilter::INFO, as_json)?;
    let traces = TraceOutput::from_environment()?;
    telemetry::install(logs, traces.as_ref())?;
    for warning in &config.warnings {
        if as_json { tracing::warn!("{warning}") } else { output::warning(warning) }
    }
    Ok(traces)
}

pub fn report_server_failure(options: &GlobalOptions, cause: &anyhow::Error) {
    match LogFormat::asked_for(options.config.as_deref()) {
        Some(LogFormat::Json) => LogOutput::fatal_as_json(cause),
        _ => output::failure(cause),
    }
}
