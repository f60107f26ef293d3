//! Notes as files in a folder that other programs may edit at any time.

mod directory;
mod draft;
mod read;
#[cfg(test)]
mod tests;
mod watch;
mod write;

use std::{io, path::Path, sync::Arc};

use async_trait::async_trait;
use tokio::task::spawn_blocking;

use self::{directory::Directory, watch::Watch};
use crate::{
    domain::{
        name::Principal,
        note::{
            location::Location,
            path::{Folder, NotePath},
        },
    },
    ports::{
        Unavailable,
        note_store::{Changed, NoteChange, NoteStore, Stamp, Stored, WriteError},
    },
};

pub struct FolderStore {
    /// Opened anew for each operation, so that a folder that is mounted or restored is picked up.
    root: Arc<Path>,
    note_bytes: usize,
    watch: Watch,
}

impl FolderStore {
    /// `root` itself may be a symbolic link, since the operator chose it. Nothing below it may.
    pub fn open(root: &Path, note_bytes: usize) -> Result<Self, Unavailable> {
        let root = root.canonicalize().map_err(unreadable)?;
        Directory::root(&root).map_err(unreadable)?;
        Ok(Self::awaiting(&root, note_bytes))
    }

    /// For a folder that is not there yet. Every operation fails until it is.
    pub fn awaiting(root: &Path, note_bytes: usize) -> Self {
        Self { watch: Watch::new(root.into()), root: root.into(), note_bytes }
    }

    async fn reading<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Directory) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Unavailable> {
        let root = self.root.clone();
        let read = spawn_blocking(move || job(&Directory::root(&root)?)).await;
        read.map_err(|_| Unavailable::new("reading the notes was cut short"))?.map_err(unreadable)
    }
}

#[async_trait]
impl NoteStore for FolderStore {
    async fn location(&self) -> Result<Location, Unavailable> {
        self.reading(Directory::location).await
    }

    async fn list(&self) -> Result<Vec<(NotePath, Stamp)>, Unavailable> {
        self.reading(read::list).await
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<Stored>>, Unavailable> {
        let (paths, limit) = (paths.to_vec(), self.note_bytes);
        self.reading(move |root| paths.iter().map(|path| read::note(root, path, limit)).collect())
            .await
    }

    async fn has_empty_folder(&self, folder: &Folder) -> Result<bool, Unavailable> {
        let within = folder.join("a.md").map_err(Unavailable::new)?;
        self.reading(move |root| Ok(root.holding(&within).is_ok())).await
    }

    async fn write(&self, changes: &[NoteChange], _: &[Principal]) -> Result<(), WriteError> {
        let (root, changes) = (self.root.clone(), changes.to_vec());
        let written = spawn_blocking(move || write::apply(&root, &changes)).await;
        written.map_err(|_| WriteError::Uncertain(Unavailable::new("a write was cut short")))?
    }

    async fn changed(&self) -> Changed {
        self.watch.changed().await
    }
}

fn unreadable(cause: io::Error) -> Unavailable {
    Unavailable(format!("the brain's folder cannot be read: {cause}"))
}

/// Whether a directory at this relative path could have a note in it.
fn may_hold_notes(path: &str) -> bool {
    format!("{path}/a.md").parse::<NotePath>().is_ok()
}
