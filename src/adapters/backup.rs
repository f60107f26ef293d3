//! A backup's folder: `doorward.db`, `signing.key`, `notes/<tenant>/`, and `backup.json`, which is
//! written last and so says that the rest is whole.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::domain::{json::to_text, name::TenantName, time::Time};

const FORMAT: u32 = 1;
const MANIFEST: &str = "backup.json";

pub struct BackupFolder(PathBuf);

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub install: String,
    pub time: Time,
    /// False for an install on Postgres, whose database is for `pg_dump` to save.
    pub has_database: bool,
    pub notes_of: Vec<TenantName>,
}

impl Manifest {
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

    pub fn open(path: &Path) -> anyhow::Result<(Self, Manifest)> {
        let unfit =
            || format!("{} is not a whole backup: its {MANIFEST} cannot be read", path.display());
        let text = fs::read_to_string(path.join(MANIFEST)).with_context(unfit)?;
        let manifest: Manifest = serde_json::from_str(&text).with_context(unfit)?;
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

    pub fn seal(self, manifest: &Manifest) -> anyhow::Result<()> {
        sync_tree(&self.0)?;
        write_private(&self.0.join(MANIFEST), &to_text(manifest))?;
        Ok(File::open(&self.0)?.sync_all()?)
    }
}

pub fn create_private_folder(path: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Never replaces a file.
pub fn write_private(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || {
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn is_vacant(folder: &Path) -> io::Result<bool> {
    Ok(!folder.try_exists()? || folder.read_dir()?.next().is_none())
}

/// Links stay links. A file that goes away meanwhile, as a note that is moved does, is left out.
pub fn copy_tree(from: &Path, to: &Path) -> anyhow::Result<()> {
    for entry in WalkDir::new(from) {
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
            match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir_all(copy),
                kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, copy),
                kind if kind.is_file() => fs::copy(entry.path(), copy).map(drop),
                _ => Ok(()),
            }
        });
        if !copied.as_ref().is_err_and(|fault| fault.kind() == io::ErrorKind::NotFound) {
            copied
                .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
        }
    }
    Ok(())
}

pub fn sync_tree(folder: &Path) -> io::Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.path_is_symlink() {
            File::open(entry.path())?.sync_all()?;
        }
    }
    Ok(())
}
