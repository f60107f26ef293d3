use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::MutexGuard;

use super::api::GiteaFile;
use super::cache::BlobCache;
use super::store::GiteaStore;
use super::tree::{GitTree, GitTreeEntry};
use crate::domain::notes::NoteContent;
use crate::domain::primitives::{NotePath, Time};
use crate::ports::Unavailable;
use crate::ports::notes::{FileContent, StoredNote};

/// Gitea cuts an answer short at 100 MiB, and sends no file over 10 MiB.
const FILES_PER_REQUEST: usize = 8;
/// For a note whose date was not asked for, or is not known.
const LONG_AGO: i64 = 0;

impl GiteaStore {
    pub(super) async fn read_from(
        &self,
        tree: &GitTree,
        paths: &[NotePath],
    ) -> Result<Vec<Option<StoredNote>>, Unavailable> {
        let mut notes = vec![None; paths.len()];
        let mut wanted = Vec::new();
        for (path, slot) in paths.iter().zip(&mut notes) {
            let Some(entry) = tree.note(path) else { continue };
            *slot = self.at_hand(path, entry);
            if slot.is_none() {
                wanted.push((path, entry, slot));
            }
        }
        let commit = tree.commit.as_deref().unwrap_or_default();
        for batch in wanted.chunks_mut(FILES_PER_REQUEST) {
            let paths: Vec<_> = batch.iter().map(|(path, ..)| *path).collect();
            let mut files = self.api.files(commit, &paths).await?.into_iter();
            for (path, entry, slot) in batch {
                let note = files.next().flatten().and_then(|file| stored(file, entry));
                let note = note.ok_or_else(left_out)?;
                self.cache().keep(path, note.clone());
                **slot = Some(note);
            }
        }
        Ok(notes)
    }

    pub(super) async fn read_file(
        &self,
        tree: &GitTree,
        path: &NotePath,
        limit: usize,
    ) -> Result<Option<FileContent>, Unavailable> {
        let Some(entry) = tree.note(path) else { return Ok(None) };
        if entry.size > limit {
            return Ok(Some(FileContent::TooLarge));
        }
        let file = self.api.files(tree.commit.as_deref().unwrap_or_default(), &[path]).await?.pop();
        file.flatten().and_then(|file| content(&file, entry)).map(Some).ok_or_else(left_out)
    }

    fn at_hand(&self, path: &NotePath, entry: &GitTreeEntry) -> Option<StoredNote> {
        if entry.size <= self.note_bytes {
            return self.cache().get(path, &entry.id);
        }
        let modified = Time::from_millis(LONG_AGO);
        Some(StoredNote { content: NoteContent::TooLarge, etag: entry.etag(), modified })
    }

    fn cache(&self) -> MutexGuard<'_, BlobCache> {
        self.cache.lock()
    }
}

fn stored(file: GiteaFile, entry: &GitTreeEntry) -> Option<StoredNote> {
    let modified = file.last_committer_date.unwrap_or(Time::from_millis(LONG_AGO));
    Some(StoredNote { content: content(&file, entry)?.into(), etag: entry.etag(), modified })
}

fn content(file: &GiteaFile, entry: &GitTreeEntry) -> Option<FileContent> {
    match &file.content {
        _ if file.sha != entry.id => None,
        Some(encoded) => STANDARD.decode(encoded).ok().map(FileContent::Bytes),
        None => Some(FileContent::TooLarge),
    }
}

fn left_out() -> Unavailable {
    Unavailable::new("Gitea left out a file it lists")
}
