//! Every step below the root is taken from an open directory, one name at a time, so that a
//! symbolic link is not followed even if it is swapped in midway. The errors are bare OS codes,
//! which name no note.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    path::Path,
    time::UNIX_EPOCH,
};

use rustix::{
    fs::{self, AtFlags, Dir, FileType, Mode, OFlags, Stat},
    io::Errno,
};

use crate::domain::notes::StoreLocation;
use crate::domain::primitives::{NotePath, Time};
use crate::ports::notes::Etag;

const AS_DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub struct OpenDirectory(OwnedFd);

impl OpenDirectory {
    pub fn root(path: &Path) -> io::Result<Self> {
        // Going through `.` also proves the right to enter the directory, not just to list it.
        Ok(Self(fs::open(path.join("."), AS_DIRECTORY, Mode::empty())?))
    }

    pub fn child(&self, name: &str) -> io::Result<Self> {
        Ok(Self(fs::openat(self, name, AS_DIRECTORY | OFlags::NOFOLLOW, Mode::empty())?))
    }

    /// The directory that the note is in.
    pub fn holding(&self, note: &NotePath) -> io::Result<Self> {
        self.descend(note, Self::child)
    }

    /// The directory that the note belongs in, made durably if it is missing.
    pub fn made_for(&self, note: &NotePath) -> io::Result<Self> {
        self.descend(note, |parent, name| match parent.child(name) {
            Err(fault) if fault.kind() == io::ErrorKind::NotFound => parent.make_child(name),
            opened => opened,
        })
    }

    /// The names in this directory that are text, each with its kind if the file system gives that.
    pub fn entries(&self) -> io::Result<Vec<(String, FileType)>> {
        let mut entries = Vec::new();
        for entry in Dir::read_from(self)? {
            let entry = entry?;
            entries.extend(
                entry.file_name().to_str().map(|name| (name.to_owned(), entry.file_type())),
            );
        }
        Ok(entries)
    }

    /// Removes the directory `name` and those below it, but none that holds a file.
    pub fn remove_empty(&self, name: &str) -> io::Result<()> {
        let directory = self.child(name)?;
        for (below, _) in directory.entries()?.iter().filter(|(name, _)| !name.starts_with('.')) {
            directory.remove_empty(below).ok();
        }
        Ok(fs::unlinkat(self, name, AtFlags::REMOVEDIR)?)
    }

    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        Ok(fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn open(&self, name: &str) -> io::Result<File> {
        // Without NONBLOCK, opening a named pipe would wait for ever.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(fs::openat(self, name, flags, Mode::empty())?.into())
    }

    pub fn create(&self, name: &str, mode: Mode) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(self, name, flags, mode)?.into())
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(self, name, AtFlags::empty())?)
    }

    /// The device's number is left out, as it differs between hosts and between mounts.
    pub fn location(&self) -> io::Result<StoreLocation> {
        let metadata = File::from(self.0.try_clone()?).metadata()?;
        let age = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Ok(StoreLocation {
            id: metadata.ino().to_string(),
            created: age.map(|age| Time::from_millis(0).plus(age)),
        })
    }

    pub fn sync(&self) -> io::Result<()> {
        File::from(self.0.try_clone()?).sync_all()
    }

    fn descend(
        &self,
        note: &NotePath,
        step: impl Fn(&Self, &str) -> io::Result<Self>,
    ) -> io::Result<Self> {
        let mut folders = note.as_str().split('/');
        folders.next_back();
        folders.try_fold(Self(self.0.try_clone()?), |parent, name| step(&parent, name))
    }

    fn make_child(&self, name: &str) -> io::Result<Self> {
        match fs::mkdirat(self, name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(Errno::EXIST) => self.sync().and_then(|()| self.child(name)),
            Err(fault) => Err(fault.into()),
        }
    }
}

impl AsFd for OpenDirectory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// A sync tool can put the modification time back, but not the change time.
pub fn etag(stat: &Stat) -> Etag {
    let Stat { st_size, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec, st_ino, .. } = stat;
    Etag(format!("{st_size}-{st_mtime}.{st_mtime_nsec}-{st_ctime}.{st_ctime_nsec}-{st_ino}"))
}
