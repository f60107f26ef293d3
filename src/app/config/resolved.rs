use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::Context;
use secrecy::SecretString;
use url::Url;

use super::{
    brain::NoteStoreConfig, database::DatabaseLocation, issuer::IssuerConfig, limits::LimitsConfig,
    listen, oauth::OAuthConfig, telemetry::TelemetryConfig, tenant::TenantConfig,
};
use crate::domain::access::{TenantProfiles, Zones};
use crate::domain::identity::{AdmissionRules, ConfiguredToken};
use crate::domain::primitives::{Invalid, Principal, TenantName, ZoneName};

/// In `data_dir`, unless `signing_key` is set.
pub const SIGNING_KEY_FILE: &str = "signing.key";

/// Every path in it is absolute.
#[derive(Clone)]
pub struct Config {
    pub file: Option<PathBuf>,
    pub warnings: Vec<String>,
    pub secret_files: Vec<PathBuf>,
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub data_dir: PathBuf,
    pub database: DatabaseLocation,
    /// A fault here stops only what signs.
    pub signing_key: Option<Result<SecretString, Invalid>>,
    /// If the config names one.
    pub signing_key_file: Option<PathBuf>,
    pub token: Option<ConfiguredToken>,
    pub token_zone: ZoneName,
    pub human_token: Option<ConfiguredToken>,
    pub human_principal: Principal,
    pub zones: Zones,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub oauth: OAuthConfig,
    pub limits: LimitsConfig,
    pub telemetry: TelemetryConfig,
    /// Always has `default`.
    pub tenants: BTreeMap<TenantName, TenantConfig>,
}

impl Config {
    /// Whether only this machine is meant to reach the server.
    pub fn is_local(&self) -> bool {
        listen::is_loopback(self.listen) && self.public_url.is_none()
    }

    pub fn admission(&self) -> AdmissionRules {
        let profiles = self.tenants.iter().map(|(name, it)| (name.clone(), it.profiles.clone()));
        AdmissionRules { zones: self.zones.clone(), profiles: TenantProfiles(profiles.collect()) }
    }

    /// The folders in `data_dir` that hold only this tenant's files.
    pub fn own_folders(&self, tenant: &TenantName) -> [PathBuf; 2] {
        ["brains", "sandboxes"].map(|kind| self.data_dir.join(kind).join(tenant.as_str()))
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
            NoteStoreConfig::Folder { path, .. } => Some((name, path.as_path())),
            NoteStoreConfig::Gitea(_) | NoteStoreConfig::Database => None,
        })
    }

    pub fn tenant(&self, name: &TenantName) -> anyhow::Result<&TenantConfig> {
        self.tenants.get(name).with_context(|| {
            let known: Vec<_> = self.tenants.keys().map(TenantName::as_str).collect();
            format!("there is no tenant `{name}`; the tenants are {}", known.join(", "))
        })
    }
}
