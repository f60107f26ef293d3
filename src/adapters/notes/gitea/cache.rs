//! The notes read lately. A blob id names one content for ever, so no entry goes stale.

use hashlink::LruCache;

use crate::domain::notes::NoteContent;
use crate::domain::primitives::NotePath;
use crate::ports::notes::{Etag, StoredNote};

const MAX_BYTES: usize = 16 << 20;
/// About what an entry takes besides its text and path.
const ENTRY_BYTES: usize = 256;

/// The path is part of the key, since a copy of a note has the same blob but its own date.
pub struct BlobCache {
    notes: LruCache<(NotePath, String), StoredNote>,
    bytes: usize,
}

impl Default for BlobCache {
    fn default() -> Self {
        Self { notes: LruCache::new_unbounded(), bytes: 0 }
    }
}

impl BlobCache {
    pub fn get(&mut self, path: &NotePath, blob: &str) -> Option<StoredNote> {
        self.notes.get(&(path.clone(), blob.to_owned())).cloned()
    }

    pub fn keep(&mut self, path: &NotePath, note: StoredNote) {
        let Etag(blob) = note.etag.clone();
        self.bytes += weight(path, &note);
        if let Some(replaced) = self.notes.insert((path.clone(), blob), note) {
            self.bytes -= weight(path, &replaced);
        }
        while self.bytes > MAX_BYTES
            && let Some(((path, _), oldest)) = self.notes.remove_lru()
        {
            self.bytes -= weight(&path, &oldest);
        }
    }
}

fn weight(path: &NotePath, note: &StoredNote) -> usize {
    let text = if let NoteContent::Text(text) = &note.content { text.len() } else { 0 };
    ENTRY_BYTES + path.as_str().len() + text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::primitives::Time;

    #[test]
    fn past_its_size_the_note_unread_for_longest_is_forgotten() {
        let (mut cache, path) = (BlobCache::default(), "a.md".parse().unwrap());
        let note = |blob: &str| StoredNote {
            content: NoteContent::Text("x".repeat(MAX_BYTES / 3)),
            etag: Etag(blob.to_owned()),
            modified: Time::from_millis(0),
        };
        ["1", "2", "2", "1", "3"].into_iter().for_each(|blob| cache.keep(&path, note(blob)));
        assert_eq!(
            ["1", "2", "3"].map(|blob| cache.get(&path, blob).is_some()),
            [true, false, true]
        );
    }
}
