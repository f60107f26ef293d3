//! An unmount leaves an empty folder where the notes were. Taken for them, it would empty the
//! index, and notes written to it would be hidden by the next mount.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use async_trait::async_trait;

use crate::domain::notes::StoreLocation;
use crate::domain::primitives::{Digest, Folder, NotePath, Principal};
use crate::ports::notes::{
    ChangedNotes, Etag, FileContent, NoteArchive, NoteChange, NoteStore, NoteWriteError, StoredNote,
};
use crate::ports::{Result, Unavailable};

/// A store that is unavailable while it is both empty and not where it was.
pub struct MountCheckedStore {
    store: Arc<dyn NoteStore>,
    archive: Arc<dyn NoteArchive>,
    /// Names the store's settings, so that a new path may well be empty.
    configured: Digest,
    accepted: ArcSwapOption<StoreLocation>,
}

impl MountCheckedStore {
    pub fn new(
        store: Arc<dyn NoteStore>,
        archive: Arc<dyn NoteArchive>,
        configured: Digest,
    ) -> Self {
        Self { store, archive, configured, accepted: ArcSwapOption::empty() }
    }

    /// Takes whatever is there now for the notes.
    pub async fn accept(&self) -> Result<()> {
        self.archive.set_location(&self.configured, &self.store.location().await?).await
    }
}

#[async_trait]
impl NoteStore for MountCheckedStore {
    async fn location(&self) -> Result<StoreLocation> {
        let location = self.store.location().await?;
        if self.accepted.load().as_deref() == Some(&location) {
            return Ok(location);
        }
        match self.archive.location(&self.configured).await? {
            Some(known) if known.is(&location) => {}
            Some(_) if self.store.list().await?.is_empty() => {
                return Err(Unavailable::new(
                    "the brain's folder has no notes, and is not the folder that was there before; \
                     mount that again or, if it is meant to be empty, run `doorward brain reindex`",
                ));
            }
            _ => self.archive.set_location(&self.configured, &location).await?,
        }
        self.accepted.store(Some(Arc::new(location.clone())));
        Ok(location)
    }

    async fn list(&self) -> Result<Vec<(NotePath, Etag)>> {
        self.location().await?;
        self.store.list().await
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<StoredNote>>> {
        let stored = self.store.read(paths).await?;
        // An empty folder has no note to find.
        if stored.iter().any(Option::is_none) {
            self.location().await?;
        }
        Ok(stored)
    }

    async fn list_attachments(&self) -> Result<Vec<NotePath>> {
        self.location().await?;
        self.store.list_attachments().await
    }

    async fn read_attachment(&self, path: &NotePath, limit: usize) -> Result<Option<FileContent>> {
        self.store.read_attachment(path, limit).await
    }

    async fn remove_empty_folders(&self, folder: &Folder) -> Result<()> {
        self.store.remove_empty_folders(folder).await
    }

    async fn is_quiet(&self) -> Result<bool> {
        self.store.is_quiet().await
    }

    async fn has_empty_folder(&self, folder: &Folder) -> Result<bool> {
        self.store.has_empty_folder(folder).await
    }

    async fn write(
        &self,
        changes: &[NoteChange],
        authors: &[Principal],
    ) -> Result<(), NoteWriteError> {
        self.location().await.map_err(NoteWriteError::Failed)?;
        self.store.write(changes, authors).await
    }

    async fn changed(&self) -> ChangedNotes {
        self.store.changed().await
    }
}
