use std::{
    io::{self, Read},
    time::UNIX_EPOCH,
};

use rustix::{
    fs::{FileType, Stat, fstat},
    io::Errno,
};

use super::directory::{OpenDirectory, etag, file_name, kind};
use super::temp_file;
use crate::domain::notes::NoteContent;
use crate::domain::primitives::{NotePath, Time};
use crate::ports::notes::{Etag, StoredNote};

const ATTEMPTS: usize = 5;

/// Also clears away the abandoned drafts that it passes.
pub fn list(root: &OpenDirectory) -> io::Result<Vec<(NotePath, Etag)>> {
    let mut notes = Vec::new();
    walk(root, "", &mut notes)?;
    Ok(notes)
}

pub fn note(root: &OpenDirectory, path: &NotePath, limit: usize) -> io::Result<Option<StoredNote>> {
    let read = root.holding(path).and_then(|folder| whole_file(&folder, file_name(path), limit));
    Ok(skipping_the_unreadable(read)?.flatten())
}

fn walk(
    directory: &OpenDirectory,
    prefix: &str,
    notes: &mut Vec<(NotePath, Etag)>,
) -> io::Result<()> {
    for name in directory.names()? {
        let path = format!("{prefix}{name}");
        let Some(stat) = skipping_the_unreadable(directory.stat(&name))? else { continue };
        match kind(&stat) {
            FileType::RegularFile if temp_file::is_draft(&name) => {
                skipping_the_unreadable(temp_file::remove_if_abandoned(directory, &name))?;
            }
            FileType::RegularFile => notes.extend(path.parse().map(|path| (path, etag(&stat)))),
            FileType::Directory if may_hold_notes(&path) => {
                let below = directory.child(&name);
                skipping_the_unreadable(
                    below.and_then(|below| walk(&below, &format!("{path}/"), notes)),
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// An editor that saves in place could leave us the old label above the new text, so a file that
/// changes while it is read is read again.
fn whole_file(folder: &OpenDirectory, name: &str, limit: usize) -> io::Result<Option<StoredNote>> {
    let version = |stat: &Stat| (stat.st_size, stat.st_mtime, stat.st_mtime_nsec);
    for _ in 0..ATTEMPTS {
        let file = folder.open(name)?;
        let before = fstat(&file)?;
        if kind(&before) != FileType::RegularFile {
            break;
        }
        let content = match usize::try_from(before.st_size) {
            Ok(size) if size <= limit => {
                let mut bytes = Vec::with_capacity(size);
                (&file).take(size as u64).read_to_end(&mut bytes)?;
                bytes.into()
            }
            _ => NoteContent::TooLarge,
        };
        let age = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        if version(&fstat(&file)?) == version(&before) {
            let modified = Time::from_millis(0).plus(age);
            return Ok(Some(StoredNote { content, etag: etag(&before), modified }));
        }
    }
    Ok(None)
}

/// A fault of one file or directory makes it absent: an error would stop the others, and would show
/// that a note of unknown classification is there. A fault of the whole process stays an error.
fn skipping_the_unreadable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|fault| match Errno::from_io_error(&fault) {
        Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM) => Err(fault),
        _ => Ok(None),
    })
}

/// Whether a directory at this relative path could have a note in it.
pub fn may_hold_notes(path: &str) -> bool {
    format!("{path}/a.md").parse::<NotePath>().is_ok()
}
