use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{
    fault::{AtKey, Fault},
    tenant::Install,
    value::List,
};
use crate::domain::{
    classification::Classification,
    name::TenantName,
    note::{path::Folder, policy::NotePolicy},
};

#[derive(Debug, Clone)]
pub struct BrainConfig {
    pub store: StoreConfig,
    pub policy: NotePolicy,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StoreConfig {
    /// `is_default` when no path was given, so that the folder is Doorward's own to make.
    Folder { path: PathBuf, is_default: bool },
}

impl StoreConfig {
    pub(super) fn default_folder(data_dir: &Path, tenant: &TenantName) -> Self {
        Self::Folder { path: data_dir.join("brains").join(tenant.as_str()), is_default: true }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `path`")]
pub struct BrainSection {
    store: StoreKind,
    path: Option<PathBuf>,
    default_classification: Option<Classification>,
    confidential_folders: List<Folder>,
}

/// Read as an identifier, since only then does an error list the choices.
#[derive(Default, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`folder` or `none`")]
enum StoreKind {
    #[default]
    Folder,
    None,
}

impl BrainSection {
    pub fn resolve(
        self,
        tenant: &TenantName,
        install: &Install,
    ) -> Result<Option<BrainConfig>, Fault> {
        let has_wildcard = |folder: &Folder| folder.to_string().contains('*');
        if let Some(at) = self.confidential_folders.0.iter().position(has_wildcard) {
            return Err(Fault::new(
                format!("confidential_folders[{at}]"),
                "`*` is no wildcard here, and would protect nothing; name the folder, which covers all below it",
            ));
        }
        let store = match (self.store, self.path) {
            (StoreKind::None, _) => return Ok(None),
            (StoreKind::Folder, Some(path)) => StoreConfig::Folder {
                path: install.environment.path(&path).at("path")?,
                is_default: false,
            },
            (StoreKind::Folder, None) => StoreConfig::default_folder(install.data_dir, tenant),
        };
        let policy = NotePolicy {
            default_classification: self.default_classification.unwrap_or(Classification::Internal),
            confidential_folders: self.confidential_folders.0,
            note_bytes: install.limits.note_bytes,
        };
        Ok(Some(BrainConfig { store, policy }))
    }
}
