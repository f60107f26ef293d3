use std::{net::SocketAddr, path::Path};

use serde::Deserialize;
use serde_with::DeserializeFromStr;

use super::{access::Listen, document::Document, environment::Environment, file::ConfigFile};
use crate::domain::Invalid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Telemetry {
    pub metrics_listen: Option<SocketAddr>,
    pub log_format: LogFormat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, DeserializeFromStr)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `metrics_listen`")]
pub struct TelemetrySection {
    metrics_listen: Option<Listen>,
    log_format: LogFormat,
}

impl TelemetrySection {
    pub fn resolve(self) -> Telemetry {
        let metrics_listen = self.metrics_listen.map(|Listen(address)| address);
        Telemetry { metrics_listen, log_format: self.log_format }
    }
}

impl LogFormat {
    /// What a config asks for even if it does not load, so that its fault is told in that format.
    pub fn asked_for(file: Option<&Path>) -> Option<Self> {
        #[derive(Default, Deserialize)]
        struct Section {
            log_format: LogFormat,
        }
        let file = Some(file.unwrap_or(Path::new(super::DEFAULT_FILE)));
        let mut document = Document::read(file.filter(|file| file.is_file())).unwrap_or_default();
        document.apply_variables(&Environment::of_process().ok()?, &ConfigFile::keys()).ok()?;
        Some(document.table().take::<Section>("telemetry").ok()?.log_format)
    }
}

impl std::str::FromStr for LogFormat {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.trim().to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err(Invalid::new("write \"text\" or \"json\"")),
        }
    }
}
