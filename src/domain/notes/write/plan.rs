use serde::{Deserialize, Serialize};

use super::denial::WriteDenial;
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
