//! The configuration: a TOML file under `DOORWARD_*` variables, checked as a whole.
//!
//! A `…Section` is a part of the file as written. Its `resolve` gives what the program uses.

mod access;
mod approvals;
mod brain;
mod database;
mod document;
mod environment;
mod exposure;
mod fault;
mod file;
mod issuer;
mod limits;
mod nesting;
mod oauth;
mod overlap;
mod provisions;
mod reload;
mod secret;
mod sink;
mod table;
mod telemetry;
mod tenant;
#[cfg(test)]
mod tests;
mod upstream;
mod value;

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::Context;
use secrecy::SecretString;
use url::Url;

pub use self::{
    brain::{BrainConfig, StoreConfig},
    database::DatabaseLocation,
    issuer::IssuerConfig,
    limits::Limits,
    oauth::OAuthConfig,
    sink::SinkConfig,
    telemetry::{LogFormat, Telemetry},
    tenant::TenantConfig,
    upstream::{Address, UpstreamConfig},
};
use self::{document::Document, environment::Environment, file::ConfigFile};
use crate::domain::{
    Invalid,
    credential::ConfiguredToken,
    name::{Principal, TenantName, ZoneName},
    zone::Zones,
};

const DEFAULT_FILE: &str = "doorward.toml";

/// Every path in it is absolute.
#[derive(Clone)]
pub struct Config {
    pub file: Option<PathBuf>,
    pub warnings: Vec<String>,
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub data_dir: PathBuf,
    pub database: DatabaseLocation,
    /// A fault here stops only what signs.
    pub signing_key: Option<Result<SecretString, Invalid>>,
    pub token: Option<ConfiguredToken>,
    pub token_zone: ZoneName,
    pub human_token: Option<ConfiguredToken>,
    pub human_principal: Principal,
    pub zones: Zones,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub oauth: OAuthConfig,
    pub limits: Limits,
    pub telemetry: Telemetry,
    /// Always has `default`.
    pub tenants: BTreeMap<TenantName, TenantConfig>,
}

impl Config {
    /// Reads `file`, or else `doorward.toml` in the working folder if there is one. It creates
    /// nothing, and no error repeats a secret.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        Self::load_in(file, Environment::of_process()?)
    }

    /// Reads the same file again. Settings that need a restart stay as they are, with a warning.
    pub fn reloaded(&self) -> anyhow::Result<Self> {
        self.file.as_deref().map(reload::require_not_replaced).transpose()?;
        Self::load(self.file.as_deref())?.succeeding(self)
    }

    fn load_in(file: Option<&Path>, environment: Environment) -> anyhow::Result<Self> {
        let file = match file {
            Some(named) => Some(environment.path(named).context("cannot find the config file")?),
            // A broken link counts as there: starting without its settings would be worse.
            None => Some(environment.folder.join(DEFAULT_FILE))
                .filter(|usual| usual.symlink_metadata().is_ok()),
        };
        let environment = environment.beside(file.as_deref());
        let mut document = Document::read(file.as_deref())?;
        let warnings = document.apply_variables(&environment, &ConfigFile::keys())?;
        let config = ConfigFile::read(document.table())
            .and_then(|written| written.resolve(&environment))
            .map_err(|fault| document.explain(&fault))?;
        Ok(Self { file, warnings, ..config })
    }

    /// Whether only this machine is meant to reach the server.
    pub fn is_local(&self) -> bool {
        access::is_loopback(self.listen) && self.public_url.is_none()
    }

    /// Every tenant's issuers, with the default tenant's first.
    pub fn issuers(&self) -> impl Iterator<Item = (&TenantName, &IssuerConfig)> {
        let mut tenants: Vec<_> = self.tenants.iter().collect();
        tenants.sort_by_key(|(name, _)| **name != TenantName::default());
        tenants.into_iter().flat_map(|(name, it)| it.issuers.iter().map(move |one| (name, one)))
    }

    /// The tenants whose notes are in a folder, each with that folder.
    pub fn note_folders(&self) -> impl Iterator<Item = (&TenantName, &Path)> {
        self.tenants.iter().filter_map(|(name, tenant)| match &tenant.brain.as_ref()?.store {
            StoreConfig::Folder { path, .. } => Some((name, path.as_path())),
            StoreConfig::Gitea(_) => None,
        })
    }

    pub fn tenant(&self, name: &TenantName) -> anyhow::Result<&TenantConfig> {
        self.tenants.get(name).with_context(|| {
            let known: Vec<_> = self.tenants.keys().map(TenantName::as_str).collect();
            format!("there is no tenant `{name}`; the tenants are {}", known.join(", "))
        })
    }
}
