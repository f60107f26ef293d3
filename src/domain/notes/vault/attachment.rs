//! The files that are no notes: how they are classified, and in what form an agent gets them.

use std::collections::HashMap;

use crate::domain::access::Classification;
use crate::domain::notes::classification_policy::NotePolicy;
use crate::domain::notes::content::Note;
use crate::domain::notes::links::{attachment_links, attachments_on_canvas, endings_of, links_in};
use crate::domain::primitives::NotePath;

pub const MAX_ATTACHMENT_BYTES: usize = 16 << 20;
pub const PDF: &str = "application/pdf";

/// For the end of each path, the highest note that links to it.
#[derive(Default)]
pub struct AttachmentFloors {
    by_ending: HashMap<String, Classification>,
    /// Set if any note's links cannot be known.
    pub is_incomplete: bool,
}

impl AttachmentFloors {
    /// A note, or a canvas.
    pub fn add_note(&mut self, note: &Note) {
        let Ok(text) = note.text() else { return self.is_incomplete = true };
        let linked = match note.path.is_note() {
            true => attachment_links(text, &links_in(text)),
            false => attachments_on_canvas(text),
        };
        self.add(linked.into_iter().map(|ending| (ending, note.classification)));
    }

    pub fn add(&mut self, floors: impl IntoIterator<Item = (String, Classification)>) {
        for (ending, level) in floors {
            self.by_ending.entry(ending).and_modify(|old| *old = level.max(*old)).or_insert(level);
        }
    }

    /// An attachment has no label, and is confidential while its classification cannot be known.
    pub fn classify(&self, policy: &NotePolicy, attachment: &NotePath) -> Classification {
        let endings = endings_of(attachment);
        let linked = endings.iter().filter_map(|ending| self.by_ending.get(ending)).copied();
        let unknown = self.is_incomplete.then_some(Classification::Confidential);
        linked
            .chain(unknown)
            .fold(policy.default_classification.max(policy.floor(attachment)), Ord::max)
    }
}

/// What must be remembered when a write replaces `before`, so that taking a link away lowers nothing.
pub fn dropped_attachment_links(
    policy: &NotePolicy,
    before: &Note,
    after: Option<&Note>,
) -> Vec<(String, Classification)> {
    if before.classification <= policy.default_classification {
        return Vec::new();
    }
    let [old, new] = [Some(before), after].map(|note| {
        let text = note.and_then(|it| it.text().ok()).unwrap_or_default();
        attachment_links(text, &links_in(text))
    });
    old.difference(&new).map(|ending| (ending.clone(), before.classification)).collect()
}

/// The type of a picture that models take. Their APIs refuse one whose name gives another type than its bytes.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// For any other file.
pub fn media_type(attachment: &NotePath) -> &'static str {
    match attachment.extension().as_str() {
        "avif" => "image/avif",
        "bmp" => "image/bmp",
        "svg" => "image/svg+xml",
        "pdf" => PDF,
        "canvas" | "json" => "application/json",
        "base" | "yaml" | "yml" => "application/yaml",
        "csv" => "text/csv",
        "txt" => "text/plain",
        "mp3" => "audio/mpeg",
        "m4a" => "audio/mp4",
        "ogg" => "audio/ogg",
        "wav" => "audio/wav",
        "mp4" => "video/mp4",
        "webm" => "video/webm",
        _ => "application/octet-stream",
    }
}
