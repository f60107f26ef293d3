//! `[flow]` and `[secrets]`.

use std::sync::Arc;

use serde::Deserialize;

use super::key_error::{ConfigKeyError, KeyErrorContext};
use super::setting_types::DurationSetting;
use crate::domain::access::{FlowMode, FlowPolicy, Zones};
use crate::domain::secrets::{KnownSecrets, SecretDetector, SecretPattern};

const YEAR_SECONDS: u64 = 366 * 24 * 3600;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `confidential`")]
pub struct FlowSection {
    confidential: FlowModeSetting,
    untrusted: FlowModeSetting,
    memory: Option<DurationSetting>,
}

#[derive(Default, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`off`, `hold` or `refuse`")]
enum FlowModeSetting {
    #[default]
    Off,
    Hold,
    Refuse,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with `detect` and `patterns`")]
pub struct SecretsSection {
    detect: bool,
    patterns: Vec<SecretPattern>,
}

impl FlowSection {
    pub fn resolve(self, zones: &Zones) -> Result<FlowPolicy, ConfigKeyError> {
        let memory = self.memory.map_or(FlowPolicy::default().memory, |memory| memory.0);
        if !(1..=YEAR_SECONDS).contains(&memory.as_secs()) {
            return Err(ConfigKeyError::new("memory", "write a duration from a second to a year"));
        }
        let mode = |setting| match setting {
            FlowModeSetting::Off => FlowMode::Off,
            FlowModeSetting::Hold => FlowMode::Hold,
            FlowModeSetting::Refuse => FlowMode::Refuse,
        };
        Ok(FlowPolicy {
            confidential: mode(self.confidential),
            untrusted: mode(self.untrusted),
            memory,
            lowest_clearance: zones.lowest_clearance(),
        })
    }
}

impl SecretsSection {
    pub fn resolve(
        self,
        known: &KnownSecrets,
    ) -> Result<Option<Arc<SecretDetector>>, ConfigKeyError> {
        match (self.detect, self.patterns.is_empty()) {
            (true, _) => {
                Ok(Some(Arc::new(SecretDetector::new(self.patterns, &known.0).at("detect")?)))
            }
            (false, true) => Ok(None),
            (false, false) => Err(ConfigKeyError::new(
                "detect",
                "write `detect = true`, or `patterns` would find nothing",
            )),
        }
    }
}
