//! What the owner asks of the brain as a whole.

use super::{Brain, indexer::NOTES_PER_READ};
use crate::{
    domain::{
        caller::Caller,
        classification::Classification,
        digest::Digest,
        json::to_text,
        note::{
            confidential_folders::Vanished,
            location::View,
            path::{Folder, NotePath},
        },
    },
    ports::{Unavailable, note_store::NoteStore},
};

impl Brain {
    /// Every note that `caller` may see, by path. It reads the store, and needs no index.
    pub async fn visible_to(
        &self,
        caller: &Caller,
    ) -> Result<Vec<(NotePath, Classification)>, Unavailable> {
        let mut paths: Vec<_> =
            self.parts.store.list().await?.into_iter().map(|(path, _)| path).collect();
        paths.sort_unstable();
        let mut visible = Vec::new();
        for paths in paths.chunks(NOTES_PER_READ) {
            let notes =
                self.parts.fetch(paths).await?.into_iter().flatten().map(|(found, _)| found.note);
            let shown = notes.filter(|note| note.is_visible_to(caller));
            visible.extend(shown.map(|note| (note.path, note.classification)));
        }
        Ok(visible)
    }

    pub async fn vanished_folders(&self) -> Result<Vec<Vanished>, Unavailable> {
        self.parts.survey().await.map(|()| self.parts.guard.vanished())
    }

    /// Lets the notes of a vanished folder be classified by where they are now. Says how many.
    pub async fn release(&self, folder: &Folder) -> Result<usize, Unavailable> {
        self.parts.release(folder).await
    }

    /// Indexes every note anew, while searches go on, and says how many there are.
    pub async fn reindex(&self) -> Result<usize, Unavailable> {
        self.parts.store.accept().await?;
        self.indexer.rebuild().await
    }

    pub async fn view(&self) -> View {
        let mut policy = self.parts.configured.clone();
        policy.confidential_folders.sort_by_key(Folder::key);
        View {
            location: self.parts.store.location().await.ok(),
            policy: Digest::of(to_text(&policy)),
        }
    }

    pub async fn require_mounted(&self) -> Result<(), Unavailable> {
        self.parts.store.location().await.map(drop)
    }
}
