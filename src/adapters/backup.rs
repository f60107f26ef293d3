//! A backup's folder: `doorward.db`, `signing.key`, `notes/<tenant>/`, and `backup.json`, which is
//! written last and so says that the rest is whole.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::keys::KeySource;
use super::sql::Database;
use super::support::{copy_tree, create_private_folder, is_vacant, sync_tree, write_private};
use crate::domain::primitives::{TenantName, to_text};
use crate::ports::external::{BACKUP_FORMAT, Backup, BackupManifest};

const MANIFEST: &str = "backup.json";
const DATABASE: &str = "doorward.db";
const SIGNING_KEY: &str = "signing.key";
/// Lies among the notes while they are copied, so that half of them cannot pass for all.
const UNFINISHED: &str = ".doorward-restoring";

/// A backup's folder, and where the install keeps what goes into it.
pub struct BackupFolder<'a> {
    pub path: &'a Path,
    /// `None` on Postgres.
    pub sqlite: Option<&'a Database>,
    pub key: KeySource,
    pub data_dir: &'a Path,
    pub note_folders: Vec<(&'a TenantName, &'a Path)>,
}

#[async_trait]
impl Backup for BackupFolder<'_> {
    fn create(&self) -> anyhow::Result<()> {
        create_private_folder(self.path)?;
        ensure!(is_vacant(self.path)?, "{} is not empty; name a new folder", self.path.display());
        let path = self.path.canonicalize()?;
        let mut notes = self.note_folders.iter().flat_map(|(_, notes)| notes.canonicalize());
        ensure!(
            !notes.any(|notes| path.starts_with(notes)),
            "a backup holds secrets, and cannot lie among the notes"
        );
        if let Some(key) = self.key.export()? {
            write_private(&path.join(SIGNING_KEY), key.expose_secret())?;
        }
        Ok(())
    }

    async fn save_database(&self) -> anyhow::Result<bool> {
        let Some(database) = self.sqlite else { return Ok(false) };
        let file = self.path.canonicalize()?.join(DATABASE);
        write_private(&file, "")?;
        database.snapshot(&file).await?;
        Ok(true)
    }

    fn save_notes(&self, warn: fn(String)) -> anyhow::Result<Vec<TenantName>> {
        let mut saved = Vec::new();
        for &(tenant, notes) in &self.note_folders {
            if notes.starts_with(self.data_dir) {
                copy_tree(notes, &self.path.join("notes").join(tenant.as_str()))?;
                saved.push(tenant.clone());
            } else {
                let notes = notes.display();
                warn(format!("the notes in {notes} are outside data_dir and not in this backup"));
            }
        }
        Ok(saved)
    }

    fn seal(&self, manifest: &BackupManifest) -> anyhow::Result<()> {
        sync_tree(self.path)?;
        write_private(&self.path.join(MANIFEST), &to_text(manifest))?;
        Ok(File::open(self.path)?.sync_all()?)
    }

    fn restore_key(&self) -> anyhow::Result<String> {
        let copy = self.path.join(SIGNING_KEY);
        if let KeySource::File(file) = &self.key
            && !file.try_exists()?
        {
            create_private_folder(self.data_dir)?;
            write_private(
                file,
                &fs::read_to_string(&copy).context("cannot read the backup's key")?,
            )?;
        }
        Ok(copy.display().to_string())
    }

    fn restore_notes(&self, tenant: &TenantName, warn: fn(String)) -> anyhow::Result<()> {
        let saved = self.path.join("notes").join(tenant.as_str());
        match self.note_folders.iter().find(|(owner, _)| *owner == tenant) {
            Some((_, notes)) if notes.join(UNFINISHED).try_exists()? => bail!(
                "an earlier restore stopped before it had filled {}; move that folder aside",
                notes.display()
            ),
            Some((_, notes)) if is_vacant(notes)? => {
                create_private_folder(notes)?;
                write_private(&notes.join(UNFINISHED), "")?;
                copy_tree(&saved, notes)?;
                sync_tree(notes)?;
                fs::remove_file(notes.join(UNFINISHED))?;
            }
            _ => warn(format!(
                "the tenant `{tenant}` has no empty brain folder, so its saved notes stay in {}",
                saved.display()
            )),
        }
        Ok(())
    }
}

pub fn read_manifest(folder: &Path) -> anyhow::Result<BackupManifest> {
    let broken =
        || format!("{} is not a whole backup: its {MANIFEST} cannot be read", folder.display());
    let text = fs::read_to_string(folder.join(MANIFEST)).with_context(broken)?;
    let manifest: BackupManifest = serde_json::from_str(&text).with_context(broken)?;
    ensure!(manifest.format == BACKUP_FORMAT, "a newer version of Doorward made this backup");
    Ok(manifest)
}

/// Copies a backup's database, which takes the place of `file` only once `prepare` has succeeded.
pub async fn restore_sqlite<T>(
    folder: &Path,
    file: &Path,
    prepare: impl AsyncFnOnce(PathBuf) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    for taken in [file.to_owned(), log_of(file)] {
        ensure!(
            !taken.try_exists()?,
            "{} exists, and a restore replaces nothing; stop the server and move its folder aside",
            taken.display()
        );
    }
    let home = file.parent().context("the database has no folder")?;
    create_private_folder(home)?;
    let stage = TempDir::with_prefix_in("restoring.", home)?;
    let staged = stage.path().join(DATABASE);
    fs::copy(folder.join(DATABASE), &staged).context("cannot copy the backup's database")?;
    let prepared = prepare(staged.clone()).await?;
    ensure!(!log_of(&staged).try_exists()?, "the restored database did not close; try again");
    File::open(&staged)?.sync_all()?;
    fs::rename(&staged, file)?;
    File::open(home)?.sync_all()?;
    Ok(prepared)
}

fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}
