use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

use super::install_settings::InstallSettings;
use super::key_error::{ConfigKeyError, KeyErrorContext};
use super::search::SearchConfig;
use super::secret::SecretSetting;
use super::setting_types::ListSetting;
use super::setting_types::is_plain_address;
use crate::adapters::notes::gitea::{Branch, GiteaRepository, RepositoryName};
use crate::domain::access::Classification;
use crate::domain::notes::{ConfidentialTag, NotePolicy};
use crate::domain::primitives::{Digest, Folder, TenantName, to_text};
use crate::domain::secrets::KnownSecrets;

#[derive(Debug, Clone)]
pub struct BrainConfig {
    pub store: NoteStoreConfig,
    pub policy: NotePolicy,
    pub search: SearchConfig,
    pub time_zone: TimeZone,
}

#[derive(Debug, Clone)]
pub enum NoteStoreConfig {
    /// `is_default` when no path was given, so that the folder is Doorward's own to make.
    Folder {
        path: PathBuf,
        is_default: bool,
    },
    Gitea(GiteaRepository),
    Database,
}

impl NoteStoreConfig {
    pub(super) fn default_folder(data_dir: &Path, tenant: &TenantName) -> Self {
        Self::Folder { path: data_dir.join("brains").join(tenant.as_str()), is_default: true }
    }

    /// Changes with any of the store's settings, its token included.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(match self {
            Self::Folder { path, is_default } => to_text(&(path.as_os_str(), is_default)),
            Self::Database => "database".to_owned(),
            Self::Gitea(gitea) => {
                to_text(&(&gitea.url, gitea.place(), gitea.token.expose_secret()))
            }
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `path`")]
pub struct BrainSection {
    store: Option<NoteStoreKind>,
    path: Option<PathBuf>,
    url: Option<String>,
    repo: Option<RepositoryName>,
    branch: Option<Branch>,
    token: Option<SecretSetting>,
    default_classification: Option<Classification>,
    confidential_folders: ListSetting<Folder>,
    confidential_tags: ListSetting<ConfidentialTag>,
    attachments: bool,
    time_zone: Option<String>,
}

/// Read as an identifier, since only then does an error list the choices.
#[derive(Clone, Copy, Deserialize)]
#[serde(
    variant_identifier,
    rename_all = "lowercase",
    expecting = "one of `folder`, `gitea`, `database`, `none`"
)]
enum NoteStoreKind {
    Folder,
    Gitea,
    Database,
    None,
}

impl BrainSection {
    pub fn resolve(
        mut self,
        tenant: &TenantName,
        install: &InstallSettings,
        known: &mut KnownSecrets,
    ) -> Result<Option<BrainConfig>, ConfigKeyError> {
        let has_wildcard = |folder: &Folder| folder.to_string().contains('*');
        if let Some(at) = self.confidential_folders.0.iter().position(has_wildcard) {
            return Err(ConfigKeyError::new(
                format!("confidential_folders[{at}]"),
                "`*` is no wildcard here, and would protect nothing; name the folder, which covers all below it",
            ));
        }
        let store = match (self.store, self.path.take()) {
            (None, _) if self.url.is_some() || self.repo.is_some() => {
                return Err(ConfigKeyError::new(
                    "store",
                    "write \"gitea\" to use `url` and `repo`",
                ));
            }
            (Some(NoteStoreKind::None), _) => return Ok(None),
            (Some(NoteStoreKind::Database), _) => NoteStoreConfig::Database,
            (Some(NoteStoreKind::Gitea), _) => {
                let repository = self.take_repository(install)?;
                known.add(repository.token.expose_secret());
                NoteStoreConfig::Gitea(repository)
            }
            (Some(NoteStoreKind::Folder) | None, Some(path)) => NoteStoreConfig::Folder {
                path: install.environment.path(&path).at("path")?,
                is_default: false,
            },
            (Some(NoteStoreKind::Folder) | None, None) => {
                NoteStoreConfig::default_folder(install.data_dir, tenant)
            }
        };
        let policy = NotePolicy {
            default_classification: self.default_classification.unwrap_or(Classification::Internal),
            confidential_folders: self.confidential_folders.0,
            note_bytes: install.limits.note_bytes,
            confidential_tags: self.confidential_tags.0,
            secrets: None,
            attachments: self.attachments,
            displaced: Default::default(),
        };
        let named = self.time_zone.map(|name| TimeZone::get(name.trim())).transpose();
        let named = named
            .map_err(|_| "write the name of a time zone, such as \"Europe/Berlin\"")
            .at("time_zone")?;
        let time_zone = named.unwrap_or_else(TimeZone::system);
        Ok(Some(BrainConfig { store, policy, search: SearchConfig::default(), time_zone }))
    }

    fn take_repository(
        &mut self,
        install: &InstallSettings,
    ) -> Result<GiteaRepository, ConfigKeyError> {
        let url = self.url.as_deref().and_then(|url| Url::parse(url).ok()).filter(is_plain_address);
        let url = url
            .ok_or("write Gitea's address, such as \"https://git.example.org\", with no password")
            .at("url")?;
        let name = self.repo.take().ok_or("write the repository as \"owner/name\"").at("repo")?;
        let advice = "write a Gitea access token that has the scope write:repository";
        let token = self.token.take().ok_or(advice).at("token")?;
        let token = token.resolve(install.environment).at("token")?;
        let token = token.expose_secret().trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ConfigKeyError::new("token", advice));
        }
        let branch = self.branch.take().unwrap_or_default();
        Ok(GiteaRepository { url, name, branch, token: token.into() })
    }
}
