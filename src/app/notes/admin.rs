//! What the owner asks of the brain as a whole.

use super::{backends::NOTES_PER_READ, brain::Brain};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::{NoteStoreReport, VanishedFolder};
use crate::domain::primitives::{Digest, Folder, NotePath, to_text};
use crate::ports::Result;
use crate::ports::notes::NoteStore;

impl Brain {
    /// Every note that `caller` may see, by path. It reads the store, and needs no index.
    pub async fn visible_to(&self, caller: &Caller) -> Result<Vec<(NotePath, Classification)>> {
        let mut paths: Vec<_> =
            self.backends.store.list().await?.into_iter().map(|(path, _)| path).collect();
        paths.sort_unstable();
        let mut visible = Vec::new();
        for paths in paths.chunks(NOTES_PER_READ) {
            let notes = self.backends.fetch_notes(paths).await?.into_iter();
            let shown = notes.filter(|note| note.is_visible_to(caller));
            visible.extend(shown.map(|note| (note.path, note.classification)));
        }
        Ok(visible)
    }

    pub async fn vanished_folders(&self) -> Result<Vec<VanishedFolder>> {
        self.backends.scan_folders().await.map(|()| self.backends.guard.vanished())
    }

    /// Lets the notes of a vanished folder be classified by where they are now. Says how many.
    pub async fn release(&self, folder: &Folder) -> Result<usize> {
        self.backends.release(folder).await
    }

    /// Indexes every note anew, while searches go on, and says how many there are.
    pub async fn reindex(&self) -> Result<usize> {
        self.backends.store.accept().await?;
        self.indexer.rebuild().await
    }

    pub async fn view(&self) -> NoteStoreReport {
        let mut policy = self.backends.configured.clone();
        policy.confidential_folders.sort_by_key(Folder::key);
        NoteStoreReport {
            location: self.backends.store.location().await.ok(),
            policy: Digest::of(to_text(&policy)),
        }
    }

    pub async fn require_mounted(&self) -> Result<()> {
        self.backends.store.location().await.map(drop)
    }
}
