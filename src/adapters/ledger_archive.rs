//! An archive of pruned entries, as a file in a folder.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use super::support::create_private_folder;
use crate::domain::primitives::TenantName;
use crate::ports::external::LedgerArchive;
use crate::ports::{Result, Unavailable};

pub struct ArchiveFile {
    /// Named for the tenant alone, so that the next pruning replaces one that a killed process left.
    draft: PathBuf,
    file: Option<BufWriter<File>>,
}

impl ArchiveFile {
    /// Only the holder of the lease on the tenant's pruning may add to it.
    pub fn new(folder: &Path, tenant: &TenantName) -> anyhow::Result<Self> {
        if !folder.is_dir() {
            create_private_folder(folder)?;
        }
        Ok(Self { draft: folder.canonicalize()?.join(format!(".{tenant}.partial")), file: None })
    }

    fn file(&mut self) -> io::Result<&mut BufWriter<File>> {
        let create = || {
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&self.draft)
        };
        let file = self.file.take().map_or_else(|| create().map(BufWriter::new), Ok)?;
        Ok(self.file.insert(file))
    }

    fn persist(&mut self, name: &str) -> io::Result<()> {
        let file = self.file()?;
        file.flush()?;
        file.get_ref().sync_all()?;
        let target = self.draft.with_file_name(name);
        if target.try_exists()? {
            // It may be from a copy of this database that had more entries.
            fs::rename(
                &target,
                target.with_added_extension(format!("replaced-{:08x}", rand::random::<u32>())),
            )?;
        }
        fs::rename(&self.draft, target)?;
        File::open(self.draft.with_file_name("."))?.sync_all()
    }

    fn failure(&self, fault: &io::Error) -> Unavailable {
        Unavailable(format!("cannot write {}: {fault}; nothing was pruned", self.draft.display()))
    }
}

impl LedgerArchive for ArchiveFile {
    fn add(&mut self, line: &[u8]) -> Result<()> {
        let written =
            self.file().and_then(|file| file.write_all(line).and_then(|()| writeln!(file)));
        written.map_err(|fault| self.failure(&fault))
    }

    fn finish(mut self: Box<Self>, name: &str) -> Result<()> {
        self.persist(name).map_err(|fault| self.failure(&fault))
    }
}

impl Drop for ArchiveFile {
    fn drop(&mut self) {
        if self.file.is_some() {
            fs::remove_file(&self.draft).ok();
        }
    }
}
