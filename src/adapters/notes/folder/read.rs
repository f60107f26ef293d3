use std::{
    io::{self, Read},
    time::UNIX_EPOCH,
};

use rustix::{
    fs::{FileType, Stat, fstat},
    io::Errno,
};

use super::directory::{OpenDirectory, etag, kind};
use super::temp_file;
use crate::domain::primitives::{NotePath, Time, without_extension};
use crate::ports::notes::{Etag, FileContent, StoredNote};

const ATTEMPTS: usize = 5;

/// Also clears away the abandoned drafts that it passes.
pub fn list(root: &OpenDirectory) -> io::Result<Vec<(NotePath, Etag)>> {
    let mut notes = Vec::new();
    walk(root, "", &mut |directory, prefix, name| {
        if temp_file::is_draft(name) {
            temp_file::remove_if_abandoned(directory, name)?;
        } else if let Ok(path) = format!("{prefix}{name}").parse() {
            notes.push((path, etag(&directory.stat(name)?)));
        }
        Ok(())
    })?;
    Ok(notes)
}

pub fn list_attachments(root: &OpenDirectory) -> io::Result<Vec<NotePath>> {
    let mut attachments = Vec::new();
    walk(root, "", &mut |_, prefix, name| {
        if without_extension(name).is_none() {
            attachments.extend(NotePath::of_attachment(&format!("{prefix}{name}")));
        }
        Ok(())
    })?;
    Ok(attachments)
}

pub fn note(root: &OpenDirectory, path: &NotePath, limit: usize) -> io::Result<Option<StoredNote>> {
    let found = file(root, path, limit)?;
    Ok(found.map(|(content, etag, modified)| StoredNote {
        content: content.into(),
        etag,
        modified,
    }))
}

pub fn file(
    root: &OpenDirectory,
    path: &NotePath,
    limit: usize,
) -> io::Result<Option<(FileContent, Etag, Time)>> {
    let read = root.holding(path).and_then(|folder| whole_file(&folder, path.file_name(), limit));
    Ok(skipping_the_unreadable(read)?.flatten())
}

/// Visits each regular file, with its directory, that directory's path and its name.
fn walk(
    directory: &OpenDirectory,
    prefix: &str,
    visit: &mut impl FnMut(&OpenDirectory, &str, &str) -> io::Result<()>,
) -> io::Result<()> {
    for (name, listed) in directory.entries()? {
        let found = match listed {
            FileType::Unknown => directory.stat(&name).map(|stat| kind(&stat)),
            known => Ok(known),
        };
        skipping_the_unreadable(found.and_then(|found| match found {
            FileType::RegularFile => visit(directory, prefix, &name),
            FileType::Directory if may_hold_notes(&format!("{prefix}{name}")) => {
                walk(&directory.child(&name)?, &format!("{prefix}{name}/"), visit)
            }
            _ => Ok(()),
        }))?;
    }
    Ok(())
}

/// An editor that saves in place could leave us the old label above the new text, so a file that
/// changes while it is read is read again.
fn whole_file(
    folder: &OpenDirectory,
    name: &str,
    limit: usize,
) -> io::Result<Option<(FileContent, Etag, Time)>> {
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
                FileContent::Bytes(bytes)
            }
            _ => FileContent::TooLarge,
        };
        let age = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        if version(&fstat(&file)?) == version(&before) {
            let modified = Time::from_millis(0).plus(age);
            return Ok(Some((content, etag(&before), modified)));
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
