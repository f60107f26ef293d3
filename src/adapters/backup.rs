//! A backup's folder: `doorward.db`, `signing.key`, `notes/<tenant>/`, and `backup.json`, which is
//! written last and so says that the rest is whole.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::support::{create_private_folder, is_vacant, sync_tree, write_private};
use crate::domain::primitives::{TenantName, Time, to_text};

const FORMAT: u32 = 1;
const MANIFEST: &str = "backup.json";

pub struct BackupFolder(PathBuf);

#[derive(Serialize, Deserialize)]
pub struct BackupManifest {
    format: u32,
    pub install: String,
    pub time: Time,
    /// False for an install on Postgres, whose database is for `pg_dump` to save.
    pub has_database: bool,
    pub notes_of: Vec<TenantName>,
}

impl BackupManifest {
    pub fn new(install: String, time: Time) -> Self {
        Self { format: FORMAT, install, time, has_database: false, notes_of: Vec::new() }
    }
}

impl BackupFolder {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        create_private_folder(path)?;
        ensure!(is_vacant(path)?, "{} is not empty; name a new folder", path.display());
        Ok(Self(path.canonicalize()?))
    }

    pub fn open(path: &Path) -> anyhow::Result<(Self, BackupManifest)> {
        let does_not_apply =
            || format!("{} is not a whole backup: its {MANIFEST} cannot be read", path.display());
        let text = fs::read_to_string(path.join(MANIFEST)).with_context(does_not_apply)?;
        let manifest: BackupManifest = serde_json::from_str(&text).with_context(does_not_apply)?;
        ensure!(manifest.format == FORMAT, "a newer version of Doorward made this backup");
        Ok((Self(path.to_owned()), manifest))
    }

    pub fn is_inside(&self, folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|folder| self.0.starts_with(folder))
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("doorward.db")
    }

    pub fn signing_key(&self) -> PathBuf {
        self.0.join("signing.key")
    }

    pub fn notes(&self, tenant: &TenantName) -> PathBuf {
        self.0.join("notes").join(tenant.as_str())
    }

    pub fn seal(self, manifest: &BackupManifest) -> anyhow::Result<()> {
        sync_tree(&self.0)?;
        write_private(&self.0.join(MANIFEST), &to_text(manifest))?;
        Ok(File::open(&self.0)?.sync_all()?)
    }
}
