//! How a note is classified, who may see it, and what a write makes of its label.

use std::sync::Arc;

use serde::Serialize;

use super::{
    confidential_folders::Displaced,
    front_matter::{FrontMatter, Properties},
    label::{self, Label, label_in},
    path::{Folder, NotePath},
};
use crate::domain::{Invalid, caller::Caller, classification::Classification, digest::Digest};

/// What a store holds at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Text(String),
    NotUtf8,
    TooLarge,
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        // UTF-16 with no byte order mark can be valid UTF-8, in which its label would not be seen.
        if bytes.iter().take(2).any(|byte| *byte == 0) {
            return Self::NotUtf8;
        }
        String::from_utf8(bytes).map_or(Self::NotUtf8, Self::Text)
    }
}

impl Content {
    /// A label that cannot be looked for may still be there.
    pub fn label(&self) -> Label {
        match self {
            Self::Text(text) => Label::of(&FrontMatter::of(text)),
            Self::NotUtf8 | Self::TooLarge => Label::Unreadable,
        }
    }
}

/// A note together with the classification of these very bytes.
#[derive(Debug, Clone)]
pub struct Note {
    pub path: NotePath,
    pub content: Content,
    pub classification: Classification,
}

impl Note {
    /// A note that the caller may not see must be treated exactly as a missing one.
    pub fn is_visible_to(&self, caller: &Caller) -> bool {
        caller.may_hold(self.classification) && caller.connection().folders.may_read(&self.path)
    }

    /// Whether `mover` may respell its links to a moved note. The new path is as secret as that
    /// note, so it goes into none that is classified lower.
    pub fn may_be_mended(&self, mover: &Caller, moved: Classification) -> bool {
        self.classification >= moved && mover.connection().folders.may_write(&self.path)
    }

    pub fn text(&self) -> Result<&str, Invalid> {
        match &self.content {
            Content::Text(text) => Ok(text),
            Content::NotUtf8 => {
                Err(Invalid::new("the note is not UTF-8 text; its owner must convert it first"))
            }
            Content::TooLarge => Err(Invalid::new(
                "the note is over the limit note_bytes; its owner must split it first",
            )),
        }
    }
}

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
    pub displaced: Arc<Displaced>,
}

impl NotePolicy {
    pub fn floor(&self, path: &NotePath) -> Classification {
        let is_confidential = self.confidential_folders.iter().any(|folder| folder.contains(path))
            || self.displaced.contains(path);
        if is_confidential { Classification::Confidential } else { Classification::Public }
    }

    pub fn classify(&self, path: NotePath, content: Content) -> Note {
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
