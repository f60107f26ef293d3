//! Reading the config from its file and the variables.

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;

use super::environment::ProcessEnvironment;
use super::file::ConfigFile;
use super::merged_document::{ConfigDocument, DEFAULT_FILE};
use super::read_table::read_key;
use super::reload;
use super::resolved::Config;
use super::telemetry::LogFormat;

impl Config {
    /// Reads `file`, or else `doorward.toml` in the working folder if there is one. It creates
    /// nothing, and no error repeats a secret.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        Self::load_in(file, ProcessEnvironment::of_process()?)
    }

    /// Reads the same file again. Settings that need a restart stay as they are, with a warning.
    pub fn reloaded(&self) -> anyhow::Result<Self> {
        self.file.as_deref().map(reload::require_not_replaced).transpose()?;
        Self::load(self.file.as_deref())?.carry_over(self)
    }

    pub(super) fn load_in(
        file: Option<&Path>,
        environment: ProcessEnvironment,
    ) -> anyhow::Result<Self> {
        let file = match file {
            Some(named) => Some(environment.path(named).context("cannot find the config file")?),
            // A broken link counts as there: starting without its settings would be worse.
            None => Some(environment.folder.join(DEFAULT_FILE))
                .filter(|usual| usual.symlink_metadata().is_ok()),
        };
        let environment = environment.beside(file.as_deref());
        let mut document = ConfigDocument::read(file.as_deref())?;
        let warnings = document.apply_variables(&environment, &ConfigFile::keys())?;
        let config = ConfigFile::read(document.table())
            .and_then(|written| written.resolve(&environment))
            .map_err(|fault| document.explain(&fault))?;
        Ok(Self { file, warnings, secret_files: environment.secret_files.take(), ..config })
    }
}

impl LogFormat {
    /// What a config asks for even if it does not load, so that its fault is told in that format.
    pub fn asked_for(file: Option<&Path>) -> Option<Self> {
        #[derive(Default, Deserialize)]
        struct Section {
            log_format: LogFormat,
        }
        let file = Some(file.unwrap_or(Path::new(super::merged_document::DEFAULT_FILE)));
        let mut document =
            ConfigDocument::read(file.filter(|file| file.is_file())).unwrap_or_default();
        document
            .apply_variables(&ProcessEnvironment::of_process().ok()?, &ConfigFile::keys())
            .ok()?;
        Some(read_key::<Section>(document.table(), "telemetry").ok()?.log_format)
    }
}
