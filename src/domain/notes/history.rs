//! The revisions that a path has held.

use serde::{Deserialize, Serialize};

use super::{classification_policy::revision, content::Note};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, NotePath, Principal, Time};

const MAX_KEPT: usize = 100;
const MAX_KEPT_BYTES: usize = 32 << 20;

/// Oldest first. Only the last revision may lack a kept text: it is the one that was in the store.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NoteHistory(Vec<Revision>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub revision: Digest,
    pub time: Time,
    /// `None` if it was written outside Doorward.
    pub principal: Option<Principal>,
    pub classification: Classification,
    pub kept: Option<ArchivedText>,
}

/// Where the text of a replaced revision is.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ArchivedText {
    pub id: Digest,
    bytes: usize,
}

/// A note as the store has it.
#[derive(Debug, Clone)]
pub struct CurrentNote {
    pub note: Note,
    pub modified: Time,
}

impl NoteHistory {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keeps_any(&self) -> bool {
        self.kept().next().is_some()
    }

    pub fn kept(&self) -> impl Iterator<Item = ArchivedText> {
        self.0.iter().filter_map(|revision| revision.kept)
    }

    /// Where the text with these bytes is, if it is still kept.
    pub fn text_id(&self, wanted: Digest) -> Option<Digest> {
        self.0.iter().filter(|old| old.revision == wanted).find_map(|old| Some(old.kept?.id))
    }

    /// Newest first, each classified as the higher of then and now. `floor` is the folder's.
    pub fn visible_to(
        &self,
        caller: &Caller,
        current: Option<&CurrentNote>,
        floor: Classification,
    ) -> Vec<Revision> {
        let mut history = self.clone();
        history.meet(current);
        history.raise(current.map_or(floor, |current| current.note.classification));
        history.0.into_iter().rev().filter(|old| caller.may_hold(old.classification)).collect()
    }

    /// Sets the current revision aside. Returns its text, which must be kept under the id.
    pub fn retire(
        &mut self,
        path: &NotePath,
        current: Option<&CurrentNote>,
        now: Time,
    ) -> Option<(Digest, String)> {
        self.meet(current);
        let (text, place) = (current?.note.text().ok()?, self.0.len());
        let last = self.0.last_mut()?;
        let id = Digest::of(format!("{now} {place} {} {path}", last.revision));
        last.kept = Some(ArchivedText { id, bytes: text.len() });
        Some((id, text.to_owned()))
    }

    pub fn begin(&mut self, note: &Note, author: &Principal, now: Time) {
        self.0.extend(Revision::of(note, now, Some(author.clone())));
    }

    /// The note is gone. Its past stays as high as it last was, whatever comes to lie at its path.
    pub fn end(&mut self) {
        self.raise(self.last_classification());
    }

    pub fn last_classification(&self) -> Classification {
        self.0.last().map_or(Classification::Public, |last| last.classification)
    }

    /// Takes on the history of a note that moves here.
    pub fn adopt(&mut self, moved: Self) {
        self.0.extend(moved.0);
    }

    /// Drops the oldest revisions past the bounds, but never the last that was replaced.
    pub fn pruned(&self) -> Self {
        let (mut count, mut bytes) = (0, 0);
        let fits = |revision: &&Revision| {
            revision.kept.is_none_or(|kept| {
                (count, bytes) = (count + 1, bytes + kept.bytes);
                count == 1 || count <= MAX_KEPT && bytes <= MAX_KEPT_BYTES
            })
        };
        let surplus = self.0.len() - self.0.iter().rev().take_while(fits).count();
        Self(self.0.iter().skip(surplus).cloned().collect())
    }

    /// Catches up with what was done to the note outside.
    fn meet(&mut self, current: Option<&CurrentNote>) {
        let expected = self.0.pop_if(|last| last.kept.is_none());
        // No tool removed it, so the owner may have moved it to hide it.
        if expected.is_some() && current.is_none() {
            self.raise(Classification::Confidential);
        } else if current.is_none() {
            self.end();
        }
        let found = current.and_then(|found| Revision::of(&found.note, found.modified, None));
        self.0.extend(found.map(|found| match expected {
            Some(known) if known.revision == found.revision => {
                Revision { classification: found.classification, ..known }
            }
            _ => found,
        }));
    }

    fn raise(&mut self, to: Classification) {
        self.0.iter_mut().for_each(|old| old.classification = old.classification.max(to));
    }
}

impl Revision {
    fn of(note: &Note, time: Time, principal: Option<Principal>) -> Option<Self> {
        let (revision, classification) = (revision(note.text().ok()?), note.classification);
        Some(Self { revision, time, principal, classification, kept: None })
    }
}
