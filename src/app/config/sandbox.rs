use std::path::PathBuf;

use serde::Deserialize;

use super::environment::ProcessEnvironment;
use crate::domain::primitives::Invalid;

/// An upstream's `sandbox`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with `read`, `write` and `network`")]
pub struct SandboxSection {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
}

impl SandboxSection {
    pub(super) fn resolve(mut self, environment: &ProcessEnvironment) -> Result<Self, Invalid> {
        for path in self.read.iter_mut().chain(&mut self.write) {
            *path = environment.path(path)?;
        }
        Ok(self)
    }
}
