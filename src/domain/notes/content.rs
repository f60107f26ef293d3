use super::parse::{FrontMatter, NoteLabel};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Invalid, NotePath};

/// What a store holds at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoteContent {
    Text(String),
    NotUtf8,
    TooLarge,
}

impl From<Vec<u8>> for NoteContent {
    fn from(bytes: Vec<u8>) -> Self {
        // UTF-16 with no byte order mark can be valid UTF-8, in which its label would not be seen.
        if bytes.iter().take(2).any(|byte| *byte == 0) {
            return Self::NotUtf8;
        }
        String::from_utf8(bytes).map_or(Self::NotUtf8, Self::Text)
    }
}

impl NoteContent {
    /// A label that cannot be looked for may still be there.
    pub fn label(&self) -> NoteLabel {
        match self {
            Self::Text(text) => NoteLabel::of(&FrontMatter::of(text)),
            Self::NotUtf8 | Self::TooLarge => NoteLabel::Unreadable,
        }
    }
}

/// A note together with the classification of these very bytes.
#[derive(Debug, Clone)]
pub struct Note {
    pub path: NotePath,
    pub content: NoteContent,
    pub classification: Classification,
}

impl Note {
    /// A note that the caller may not see must be treated exactly as a missing one.
    pub fn is_visible_to(&self, caller: &Caller) -> bool {
        caller.may_hold(self.classification) && caller.connection().folders.may_read(&self.path)
    }

    pub fn text(&self) -> Result<&str, Invalid> {
        match &self.content {
            NoteContent::Text(text) => Ok(text),
            NoteContent::NotUtf8 => {
                Err(Invalid::new("the note is not UTF-8 text; its owner must convert it first"))
            }
            NoteContent::TooLarge => Err(Invalid::new(
                "the note is over the limit note_bytes; its owner must split it first",
            )),
        }
    }
}
