use std::net::SocketAddr;

use serde::Deserialize;
use serde_with::DeserializeFromStr;

use super::listen::ListenAddress;
use crate::domain::primitives::Invalid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TelemetryConfig {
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
    metrics_listen: Option<ListenAddress>,
    log_format: LogFormat,
}

impl TelemetrySection {
    pub fn resolve(self) -> TelemetryConfig {
        let metrics_listen = self.metrics_listen.map(|ListenAddress(address)| address);
        TelemetryConfig { metrics_listen, log_format: self.log_format }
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
