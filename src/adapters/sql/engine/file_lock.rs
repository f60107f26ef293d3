//! Locks on files, by which the processes that share a SQLite database take turns.

use std::{
    fs::{File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use tokio::time::Instant;

use crate::ports::{Result, Unavailable};

pub const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

pub fn open_private(path: &Path) -> Result<File> {
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .map_err(|error| at(path, error))
}

/// Takes the file's lock, which the system frees when its holder dies. False if it stayed taken.
pub async fn lock(file: &File, time_limit: Duration) -> Result<bool> {
    let deadline = Instant::now() + time_limit;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(Unavailable::new(error)),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(2)).await,
        }
    }
}

/// SQLite's write lock has no queue, so a busy server could starve a command for ever. A process holds
/// this lock while it waits for that one, and so is next.
pub struct SqliteWriterLock(File);

pub struct SqliteWriterGuard<'a>(&'a File);

impl SqliteWriterLock {
    pub fn open(path: &Path) -> Result<Self> {
        open_private(path).map(Self)
    }

    pub async fn enter(&self) -> Result<SqliteWriterGuard<'_>> {
        if lock(&self.0, LOCK_TIMEOUT).await? {
            return Ok(SqliteWriterGuard(&self.0));
        }
        Err(Unavailable::new("the database is locked by another process"))
    }
}

impl Drop for SqliteWriterGuard<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub fn at(path: &Path, error: impl std::fmt::Display) -> Unavailable {
    Unavailable(format!("{}: {error}", path.display()))
}
