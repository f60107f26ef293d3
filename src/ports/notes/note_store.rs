use async_trait::async_trait;

use crate::domain::notes::{NoteContent, StoreLocation};
use crate::domain::primitives::{Folder, NotePath, Principal, Time};
use crate::ports::unavailable::{Result, Unavailable};

/// Where a brain's notes live. They are the truth, and others may edit them at any time.
/// Only regular files at a valid [`NotePath`] count: a symbolic link is never followed.
#[async_trait]
pub trait NoteStore: Send + Sync {
    /// Where the store is now. It changes if a folder is unmounted or replaced.
    async fn location(&self) -> Result<StoreLocation>;

    /// Every note, with its etag.
    async fn list(&self) -> Result<Vec<(NotePath, Etag)>>;

    /// The current state of each path, in order; `None` where there is no note. It reads a canvas or
    /// a file of settings in the same way.
    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<StoredNote>>>;

    /// Every file that [`NotePath::of_attachment`] takes.
    async fn list_attachments(&self) -> Result<Vec<NotePath>>;

    /// `None` where there is no file.
    async fn read_attachment(&self, path: &NotePath, limit: usize) -> Result<Option<FileContent>>;

    /// Removes the folder, and those below it, as far as they are empty.
    async fn remove_empty_folders(&self, _folder: &Folder) -> Result<()> {
        Ok(())
    }

    /// Whether a folder that holds no note is still there. Some stores keep no such folders.
    async fn has_empty_folder(&self, _folder: &Folder) -> Result<bool> {
        Ok(false)
    }

    /// Makes the changes durable. A reader sees each note whole, before or after, never in part.
    async fn write(
        &self,
        changes: &[NoteChange],
        authors: &[Principal],
    ) -> Result<(), NoteWriteError>;

    /// Waits until notes may have changed. It also returns now and then regardless, with
    /// [`ChangedNotes::Anything`], so that a missed event is made good.
    async fn changed(&self) -> ChangedNotes;

    /// True only if a call of `changed` is waiting, and the store knows of nothing to report to it.
    async fn is_quiet(&self) -> Result<bool> {
        Ok(false)
    }
}

#[derive(Debug, PartialEq)]
pub enum FileContent {
    Bytes(Vec<u8>),
    TooLarge,
}

impl From<FileContent> for NoteContent {
    fn from(content: FileContent) -> Self {
        match content {
            FileContent::Bytes(bytes) => bytes.into(),
            FileContent::TooLarge => Self::TooLarge,
        }
    }
}

/// Differs whenever a note's bytes do, and is cheaper to get than they are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Etag(pub String);

#[derive(Debug, Clone)]
pub struct StoredNote {
    pub content: NoteContent,
    pub etag: Etag,
    pub modified: Time,
}

#[derive(Debug, Clone)]
pub struct NoteChange {
    pub path: NotePath,
    /// What must be there now; `None` for nothing.
    pub expected: Option<Etag>,
    /// What to put there; `None` deletes.
    pub bytes: Option<Vec<u8>>,
    /// `None` for now. Not every store can keep another time.
    pub modified: Option<Time>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoteWriteError {
    /// A note was not as expected. Nothing was written.
    #[error("a note changed meanwhile")]
    Conflict,
    /// Nothing was written.
    #[error("{0}")]
    Failed(Unavailable),
    /// Some or all of the changes may have been written.
    #[error("{0}")]
    Uncertain(Unavailable),
}

#[derive(Debug, PartialEq, Eq)]
pub enum ChangedNotes {
    Notes(Vec<NotePath>),
    Anything,
}
