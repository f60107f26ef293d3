use serde::{Deserialize, Serialize};

use super::denial::WriteDenial;
use super::loaded_notes::LoadedNotes;
use super::request::NoteWrite;
use crate::domain::access::Classification;
use crate::domain::notes::classification_policy::revision;
use crate::domain::notes::content::Note;
use crate::domain::primitives::{Digest, NotePath};

/// The note that a write was about, as it left it or, if it deleted it, as it last was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WrittenNote {
    pub path: NotePath,
    pub classification: Classification,
    pub revision: Digest,
}

pub struct WritePlan {
    pub written: WrittenNote,
    pub changes: Vec<PlannedChange>,
    /// Where the written note was before, if it moved.
    pub moved_from: Option<NotePath>,
}

pub struct PlannedChange {
    pub path: NotePath,
    /// `None` deletes.
    pub note: Option<Note>,
}

impl WritePlan {
    /// Each changed note, with the classification that it has afterwards or had last.
    pub fn touched(&self) -> Vec<(NotePath, Classification)> {
        let level = |note: &Option<Note>| {
            note.as_ref().map_or(self.written.classification, |it| it.classification)
        };
        self.changes.iter().map(|change| (change.path.clone(), level(&change.note))).collect()
    }

    /// The changed note that is classified lowest, in `before` or afterwards.
    pub fn lowest(&self, before: &LoadedNotes) -> Option<(NotePath, Classification)> {
        let notes =
            self.changes.iter().flat_map(|it| before.note(&it.path).into_iter().chain(&it.note));
        notes.min_by_key(|note| note.classification).map(|it| (it.path.clone(), it.classification))
    }

    /// The revision of each new text, with that of the text that it was made from, if any.
    pub fn lineage(
        &self,
        before: &LoadedNotes,
        write: &NoteWrite,
    ) -> Vec<(Digest, Option<Digest>)> {
        let lineage = |PlannedChange { path, note }: &PlannedChange| {
            let moved = self.moved_from.as_ref().filter(|_| *path == self.written.path);
            let source = match write {
                NoteWrite::Restore(restored) => Some(restored.revision),
                _ => before.revision(moved.unwrap_or(path)),
            };
            Some((revision(note.as_ref()?.text().ok()?), source))
        };
        self.changes.iter().filter_map(lineage).collect()
    }

    pub(super) fn about(note: &Note, changes: Vec<PlannedChange>) -> Result<Self, WriteDenial> {
        let (path, classification) = (note.path.clone(), note.classification);
        let written = WrittenNote { path, classification, revision: revision(note.text()?) };
        Ok(Self { written, changes, moved_from: None })
    }

    pub(super) fn putting(note: Note) -> Result<Self, WriteDenial> {
        Self::about(
            &note,
            vec![PlannedChange { path: note.path.clone(), note: Some(note.clone()) }],
        )
    }
}
