//! How a note is classified, who may see it, and what a write makes of its label.

use std::sync::Arc;

use serde::Serialize;

use super::confidential_folders::DisplacedNotes;
use super::content::{Note, NoteContent};
use super::parse::{Properties, label, label_in};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, Folder, Invalid, NotePath};

/// Names one state of a note's bytes.
pub fn revision(text: &str) -> Digest {
    Digest::of(text)
}

#[derive(Debug, Clone, Serialize)]
pub struct NotePolicy {
    pub default_classification: Classification,
    pub confidential_folders: Vec<Folder>,
    pub note_bytes: usize,
    /// Not a setting: it follows the notes of any confidential folder that has vanished.
    #[serde(skip)]
    pub displaced: Arc<DisplacedNotes>,
}

impl NotePolicy {
    pub fn floor(&self, path: &NotePath) -> Classification {
        let is_confidential = self.confidential_folders.iter().any(|folder| folder.contains(path))
            || self.displaced.contains(path);
        if is_confidential { Classification::Confidential } else { Classification::Public }
    }

    pub fn classify(&self, path: NotePath, content: NoteContent) -> Note {
        let own = content.label().classification().unwrap_or(self.default_classification);
        Note { classification: own.max(self.floor(&path)), path, content }
    }

    /// What `text` must be classified as when `writer` stores it at `path`.
    pub fn classify_write(
        &self,
        writer: &Caller,
        path: &NotePath,
        text: &str,
        declared: Option<Classification>,
    ) -> Classification {
        let own = declared.max(label_in(text)).unwrap_or(self.default_classification);
        own.max(self.floor(path)).max(writer.connection().write_floor)
    }

    pub fn check_size(&self, text: &str) -> Result<(), Invalid> {
        if text.len() <= self.note_bytes {
            return Ok(());
        }
        Err(Invalid(format!(
            "the note would be over the limit note_bytes ({}); split it into several",
            self.note_bytes
        )))
    }
}

/// The property that labels a note.
pub fn label_property(classification: Classification) -> Properties {
    Properties::from_iter([(label::KEY.to_owned(), classification.to_string().into())])
}
