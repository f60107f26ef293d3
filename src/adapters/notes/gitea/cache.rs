//! The notes read lately. A blob id names one content for ever, so no entry goes stale.

use hashlink::LruCache;

use crate::{
    domain::note::{path::NotePath, policy::Content},
    ports::note_store::{Stamp, Stored},
};

const MAX_BYTES: usize = 16 << 20;
/// About what an entry takes besides its text and path.
const ENTRY_BYTES: usize = 256;

/// The path is part of the key, since a copy of a note has the same blob but its own date.
pub struct Cache {
    notes: LruCache<(NotePath, String), Stored>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { notes: LruCache::new_unbounded(), bytes: 0 }
    }
}

impl Cache {
    pub fn get(&mut self, path: &NotePath, blob: &str) -> Option<Stored> {
        self.notes.get(&(path.clone(), blob.to_owned())).cloned()
    }

    pub fn keep(&mut self, path: &NotePath, note: Stored) {
        let Stamp(blob) = note.stamp.clone();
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

fn weight(path: &NotePath, note: &Stored) -> usize {
    let text = if let Content::Text(text) = &note.content { text.len() } else { 0 };
    ENTRY_BYTES + path.as_str().len() + text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::time::Time;

    #[test]
    fn past_its_size_the_note_unread_for_longest_is_forgotten() {
        let (mut cache, path) = (Cache::default(), "a.md".parse().unwrap());
        let note = |blob: &str| Stored {
            content: Content::Text("x".repeat(MAX_BYTES / 3)),
            stamp: Stamp(blob.to_owned()),
            modified: Time::from_millis(0),
        };
        ["1", "2", "2", "1", "3"].into_iter().for_each(|blob| cache.keep(&path, note(blob)));
        assert_eq!(
            ["1", "2", "3"].map(|blob| cache.get(&path, blob).is_some()),
            [true, false, true]
        );
    }
}
