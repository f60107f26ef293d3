//! How a note is classified, who may see it, and what a write makes of its label.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::confidential_folders::DisplacedNotes;
use super::content::{Note, NoteContent};
use super::parse::{FrontMatter, ParsedNote, Properties, label, label_in, leading_tag, tag_key};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, Folder, Invalid, NotePath, normalize};
use crate::domain::secrets::SecretDetector;

/// Names one state of a note's bytes.
pub fn revision(text: &str) -> Digest {
    Digest::of(text)
}

#[derive(Debug, Clone, Serialize)]
pub struct NotePolicy {
    pub default_classification: Classification,
    pub confidential_folders: Vec<Folder>,
    pub note_bytes: usize,

    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confidential_tags: Vec<ConfidentialTag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Arc<SecretDetector>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attachments: bool,
    /// Not a setting: it follows the notes of any confidential folder that has vanished.
    #[serde(skip)]
    pub displaced: Arc<DisplacedNotes>,
}

/// In folded form, without `#`.
#[derive(Debug, Clone, PartialEq, Serialize, serde_with::DeserializeFromStr)]
pub struct ConfidentialTag(String);

impl std::str::FromStr for ConfidentialTag {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let tag = tag_key(text.trim().trim_end_matches('/'));
        if tag.is_empty() || tag.contains(|c: char| c.is_whitespace() || "#*,".contains(c)) {
            return Err(Invalid::new(
                "write one tag with no space or wildcard, such as \"private\", which covers all below it",
            ));
        }
        Ok(Self(tag))
    }
}

impl NotePolicy {
    pub fn floor(&self, path: &NotePath) -> Classification {
        let is_confidential = self.confidential_folders.iter().any(|folder| folder.contains(path))
            || self.displaced.contains(path);
        if is_confidential { Classification::Confidential } else { Classification::Public }
    }

    /// What a note must be for what it holds: a secret, or a confidential tag.
    pub fn content_floor(&self, path: &NotePath, text: &str) -> Classification {
        match self.has_confidential_tag(path, text) {
            true => Classification::Confidential,
            false => self.secret_floor(text.as_bytes()),
        }
    }

    pub fn secret_floor(&self, bytes: &[u8]) -> Classification {
        match self.secrets.as_ref().and_then(|it| it.find(bytes)) {
            Some(_) => Classification::Confidential,
            None => Classification::Public,
        }
    }

    pub fn classify(&self, path: NotePath, content: NoteContent) -> Note {
        let own = content.label().classification().unwrap_or(self.default_classification);
        let mut classification = own.max(self.floor(&path));
        if let (NoteContent::Text(text), true) =
            (&content, classification < Classification::Confidential)
        {
            classification = classification.max(self.content_floor(&path, text));
        }
        Note { classification, path, content }
    }

    /// `private` also covers `private/health`. In front matter that cannot be parsed, any mention counts.
    fn has_confidential_tag(&self, path: &NotePath, text: &str) -> bool {
        if self.confidential_tags.is_empty() {
            return false;
        }
        let note = ParsedNote::new(path, text);
        let unparsed = note.front_matter.unparsed().map(normalize).unwrap_or_default();
        let declared = note.tags();
        let tags = declared.iter().map(String::as_str).chain(apparent_tags(text));
        let tags = BTreeSet::from_iter(tags.map(|tag| tag_key(tag) + "/"));
        self.confidential_tags.iter().any(|ConfidentialTag(wanted)| {
            let below = format!("{wanted}/");
            unparsed.contains(wanted) || tags.iter().any(|tag| tag.starts_with(&below))
        })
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
        let floors = self.floor(path).max(self.content_floor(path, text));
        own.max(floors).max(writer.connection().write_floor)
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

/// What its writer may have meant as a tag, though Obsidian or YAML reads it otherwise, as in
/// `(#private)` or `tags: #private`.
fn apparent_tags(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split('#');
    let after_a_gap = pieces
        .clone()
        .zip(pieces.skip(1))
        .filter(|(before, _)| !before.ends_with(|c: char| c.is_alphanumeric() || c == '`'));
    // `#private🔒` is a tag of its own, and is surely meant as `#private` too.
    after_a_gap.map(|(_, rest)| leading_tag(rest)).flat_map(|tag| {
        tag.split(|c: char| !c.is_alphanumeric() && !"-_/".contains(c)).take(1).chain([tag])
    })
}

impl NotePolicy {
    /// The note with the label that its owner gives it, which alone may be lower than the old one.
    pub fn relabel(&self, note: &Note, label: Classification) -> Result<Note, Invalid> {
        let text = FrontMatter::of(note.text()?).edit_or_add(&label_property(label), &[]);
        let text = text.map_err(|_| Invalid::new("its front matter is not plain `key: value` YAML; export the note, correct it and import it"))?;
        self.check_size(&text)?;
        let why = if self.floor(&note.path) > label {
            "it lies in a confidential folder, which no label undoes"
        } else if self.content_floor(&note.path, &text) > label {
            "it holds a secret or a confidential tag, which no label undoes"
        } else if label_in(&text) != Some(label) {
            "it has a second label outside its front matter; remove that first"
        } else {
            return Ok(self.classify(note.path.clone(), NoteContent::Text(text)));
        };
        Err(Invalid::new(why))
    }
}
