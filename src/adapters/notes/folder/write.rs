//! All that can be expected to fail happens before the first note changes: the expectations are
//! checked and the new texts are made durable under hidden names. Only then are they renamed.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, ErrorKind, Write},
    os::unix::fs::fchown,
    path::Path,
};

use rustix::{
    fs::{self, AtFlags, FileType, Mode, RenameFlags, Stat},
    io::Errno,
};

use super::directory::{OpenDirectory, etag, kind};
use super::temp_file;
use crate::domain::primitives::Time;
use crate::ports::Unavailable;
use crate::ports::notes::{NoteChange, NoteWriteError};

pub fn apply(root: &Path, changes: &[NoteChange]) -> Result<(), NoteWriteError> {
    let root = OpenDirectory::root(root).map_err(failed)?;
    let staged = stage(&root, changes)?;
    for (done, change) in staged.iter().enumerate() {
        change.commit().map_err(|fault| match fault.kind() {
            _ if done > 0 => uncertain(fault),
            ErrorKind::AlreadyExists => NoteWriteError::Conflict,
            _ => failed(fault),
        })?;
    }
    let mut synced = HashSet::new();
    let mut folders =
        staged.iter().filter(|staged| synced.insert(staged.change.path.folder().to_string()));
    folders.try_for_each(|staged| staged.folder.sync()).map_err(uncertain)
}

fn stage<'a>(
    root: &OpenDirectory,
    changes: &'a [NoteChange],
) -> Result<Vec<StagedFile<'a>>, NoteWriteError> {
    let check_all = || changes.iter().map(|change| check(root, change)).collect();
    let replaced: Result<Vec<_>, _> = check_all();
    let mut staged = Vec::new();
    for (change, replaced) in changes.iter().zip(replaced?) {
        if change.bytes.is_some() || replaced.is_some() {
            staged.push(StagedFile::new(root, change, replaced).map_err(failed)?);
        }
    }
    // Syncing is slow enough for an editor to have saved meanwhile.
    check_all().map(|_| staged)
}

/// The file that the change replaces, provided that it is the one expected.
fn check(root: &OpenDirectory, change: &NoteChange) -> Result<Option<Stat>, NoteWriteError> {
    let found = root.holding(&change.path).and_then(|folder| folder.stat(change.path.file_name()));
    let found = match found {
        Ok(stat) if kind(&stat) == FileType::RegularFile => Some(stat),
        Ok(_) => return Err(NoteWriteError::Conflict),
        Err(fault) if fault.kind() == ErrorKind::NotFound => None,
        Err(fault) => return Err(failed(fault)),
    };
    if found.as_ref().map(etag) == change.expected {
        Ok(found)
    } else {
        Err(NoteWriteError::Conflict)
    }
}

struct StagedFile<'a> {
    change: &'a NoteChange,
    folder: OpenDirectory,
    /// The hidden file with the new text; `None` for a deletion.
    draft: Option<String>,
}

impl<'a> StagedFile<'a> {
    fn new(
        root: &OpenDirectory,
        change: &'a NoteChange,
        replaced: Option<Stat>,
    ) -> io::Result<Self> {
        let mut staged = Self { change, folder: root.made_for(&change.path)?, draft: None };
        if let Some(bytes) = &change.bytes {
            let name = temp_file::new_name();
            let mode = Mode::from_raw_mode(if replaced.is_some() { 0o600 } else { 0o666 });
            let mut file = staged.folder.create(&name, mode)?;
            staged.draft = Some(name);
            if let Some(replaced) = replaced {
                copy_access(&replaced, &file)?;
            }
            file.write_all(bytes)?;
            if let Some(time) = change.modified {
                file.set_modified(std::time::UNIX_EPOCH + Time::default().until(time))?;
            }
            file.sync_all()?;
        }
        Ok(staged)
    }

    fn commit(&self) -> io::Result<()> {
        let (folder, name) = (&self.folder, self.change.path.file_name());
        let Some(draft) = &self.draft else { return folder.remove(name) };
        if self.change.expected.is_some() {
            return Ok(fs::renameat(folder, draft, folder, name)?);
        }
        match fs::renameat_with(folder, draft, folder, name, RenameFlags::NOREPLACE) {
            // NFS lacks the flag, but a hard link also refuses a name that is taken.
            Err(Errno::INVAL) => Ok(fs::linkat(folder, draft, folder, name, AtFlags::empty())?),
            renamed => Ok(renamed?),
        }
    }
}

impl Drop for StagedFile<'_> {
    fn drop(&mut self) {
        if let Some(draft) = &self.draft {
            // After a rename there is nothing to remove, and a draft that stays is never a note.
            self.folder.remove(draft).ok();
        }
    }
}

fn copy_access(from: &Stat, to: &File) -> io::Result<()> {
    // Only root may give a file away, and only a member may give it to a group.
    fchown(to, Some(from.st_uid), None).ok();
    fchown(to, None, Some(from.st_gid)).ok();
    Ok(fs::fchmod(to, Mode::from_raw_mode(from.st_mode))?)
}

fn failed(cause: io::Error) -> NoteWriteError {
    NoteWriteError::Failed(Unavailable(format!("the brain's folder cannot be written: {cause}")))
}

fn uncertain(cause: io::Error) -> NoteWriteError {
    NoteWriteError::Uncertain(Unavailable(format!(
        "the brain's folder failed during a write: {cause}"
    )))
}
