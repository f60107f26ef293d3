use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::denial::WriteDenial;
use crate::domain::access::Classification;
use crate::domain::notes::classification_policy::revision;
use crate::domain::notes::content::Note;
use crate::domain::notes::links::LinkTarget;
use crate::domain::primitives::{Digest, NotePath};

/// The note that a write was about, as it left it or, if it deleted it, as it last was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WrittenNote {
    pub path: NotePath,
    pub classification: Classification,
    pub revision: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Box<MoveReport>>,
}

/// The visible files that a move bears on, by their paths.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MoveReport {
    /// Where a folder went, and with how many notes.
    pub folder: Option<(String, usize)>,
    pub mended: Vec<(String, Classification)>,
    /// Those with a link that no longer leads where it did.
    pub left: Vec<(String, Classification)>,
}

/// What a move needs to know besides the notes that are loaded. All of it is visible to its caller.
#[derive(Default)]
pub struct MoveContext {
    /// Each note that moves, and where to.
    pub paths: Vec<(NotePath, NotePath)>,
    /// The files that the links in question might lead to.
    pub targets: Vec<LinkTarget>,
}

impl WrittenNote {
    /// The other files that its result names.
    pub fn named(&self) -> impl Iterator<Item = &(String, Classification)> {
        self.moved.iter().flat_map(|it| it.mended.iter().chain(&it.left))
    }
}

pub struct WritePlan {
    pub written: WrittenNote,
    pub changes: Vec<PlannedChange>,
    /// For each path that a note moves to, where it was.
    pub moved_from: BTreeMap<NotePath, NotePath>,
}

pub struct PlannedChange {
    pub path: NotePath,
    /// `None` deletes.
    pub note: Option<Note>,
}

impl WritePlan {
    /// Each changed note, with the classification that it has afterwards or had last.
    pub fn touched(&self) -> Vec<(NotePath, Classification)> {
        // A moved note leaves just before it arrives.
        let mut level = self.written.classification;
        let backwards = self.changes.iter().rev().map(|PlannedChange { path, note }| {
            level = note.as_ref().map_or(level, |note| note.classification);
            (path.clone(), level)
        });
        Vec::from_iter(backwards).into_iter().rev().collect()
    }

    pub(super) fn about(note: &Note, changes: Vec<PlannedChange>) -> Result<Self, WriteDenial> {
        let (path, classification) = (note.path.clone(), note.classification);
        let written =
            WrittenNote { path, classification, revision: revision(note.text()?), moved: None };
        Ok(Self { written, changes, moved_from: BTreeMap::new() })
    }

    pub(super) fn putting(note: Note) -> Result<Self, WriteDenial> {
        Self::about(
            &note,
            vec![PlannedChange { path: note.path.clone(), note: Some(note.clone()) }],
        )
    }
}
