use std::{io, path::Path, sync::Arc};

use async_trait::async_trait;
use tokio::task::spawn_blocking;

use super::{directory::OpenDirectory, read, watch::FolderWatcher, write};
use crate::domain::notes::StoreLocation;
use crate::domain::primitives::{Folder, NotePath, Principal};
use crate::ports::notes::{
    ChangedNotes, Etag, FileContent, NoteChange, NoteStore, NoteWriteError, StoredNote,
};
use crate::ports::{Result, Unavailable};

pub struct FolderStore {
    /// Opened anew for each operation, so that a folder that is mounted or restored is picked up.
    root: Arc<Path>,
    note_bytes: usize,
    watch: FolderWatcher,
}

impl FolderStore {
    /// `root` itself may be a symbolic link, since the operator chose it. Nothing below it may.
    pub fn open(root: &Path, note_bytes: usize) -> Result<Self> {
        let root = root.canonicalize().map_err(unreadable)?;
        OpenDirectory::root(&root).map_err(unreadable)?;
        Ok(Self::awaiting(&root, note_bytes))
    }

    /// For a folder that is not there yet. Every operation fails until it is.
    pub fn awaiting(root: &Path, note_bytes: usize) -> Self {
        Self { watch: FolderWatcher::new(root.into()), root: root.into(), note_bytes }
    }

    async fn reading<T: Send + 'static>(
        &self,
        job: impl FnOnce(&OpenDirectory) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let root = self.root.clone();
        let read = spawn_blocking(move || job(&OpenDirectory::root(&root)?)).await;
        read.map_err(|_| Unavailable::new("reading the notes was cut short"))?.map_err(unreadable)
    }
}

#[async_trait]
impl NoteStore for FolderStore {
    async fn location(&self) -> Result<StoreLocation> {
        self.reading(OpenDirectory::location).await
    }

    async fn list(&self) -> Result<Vec<(NotePath, Etag)>> {
        self.reading(read::list).await
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<StoredNote>>> {
        let (paths, limit) = (paths.to_vec(), self.note_bytes);
        self.reading(move |root| paths.iter().map(|path| read::note(root, path, limit)).collect())
            .await
    }

    async fn list_attachments(&self) -> Result<Vec<NotePath>> {
        self.reading(read::list_attachments).await
    }

    async fn read_attachment(&self, path: &NotePath, limit: usize) -> Result<Option<FileContent>> {
        let path = path.clone();
        self.reading(move |root| Ok(read::file(root, &path, limit)?.map(|(content, ..)| content)))
            .await
    }

    async fn remove_empty_folders(&self, folder: &Folder) -> Result<()> {
        let folder = NotePath::of_any_file(&folder.to_string()).map_err(Unavailable::new)?;
        self.reading(move |root| root.holding(&folder)?.remove_empty(folder.file_name())).await
    }

    async fn is_quiet(&self) -> Result<bool> {
        Ok(self.watch.is_quiet())
    }

    async fn has_empty_folder(&self, folder: &Folder) -> Result<bool> {
        let within = folder.join("a.md").map_err(Unavailable::new)?;
        self.reading(move |root| Ok(root.holding(&within).is_ok())).await
    }

    async fn write(&self, changes: &[NoteChange], _: &[Principal]) -> Result<(), NoteWriteError> {
        let (root, changes) = (self.root.clone(), changes.to_vec());
        let written = spawn_blocking(move || write::apply(&root, &changes)).await;
        written.map_err(|_| NoteWriteError::Uncertain(Unavailable::new("a write was cut short")))?
    }

    async fn changed(&self) -> ChangedNotes {
        self.watch.changed().await
    }
}

fn unreadable(cause: io::Error) -> Unavailable {
    Unavailable(format!("the brain's folder cannot be read: {cause}"))
}
