//! Classification only rises. Every new text becomes a note here, and is judged by its bytes.

use super::denial::{NOT_KEPT, WriteDenial};
use super::planner::WritePlanner;
use crate::domain::access::Classification;
use crate::domain::notes::classification_policy::label_property;
use crate::domain::notes::content::{Note, NoteContent};
use crate::domain::notes::parse::{FrontMatter, label_in};
use crate::domain::primitives::{Invalid, NotePath};

/// A text on its way to becoming a note.
pub struct NoteDraft<'a> {
    pub path: &'a NotePath,
    pub text: String,
    /// What the request says of it. Unlike `inherited`, this stands in for the default.
    pub declared: Option<Classification>,
    /// The classification of whatever it replaces or comes from.
    pub inherited: Option<Classification>,
}

impl WritePlanner {
    /// Stamps a label only if the text would not otherwise have the classification that it must, or
    /// would owe to its folder what a label said: the owner may yet move the note out of there.
    pub(super) fn settle(&self, draft: NoteDraft) -> Result<Note, WriteDenial> {
        let NoteDraft { path, text, declared, inherited } = draft;
        let own = self.policy.classify_write(&self.caller, path, &text, declared);
        let due = inherited.map_or(own, |inherited| inherited.max(own));
        if !self.caller.may_hold(due) {
            return Err(WriteDenial::Above(due));
        }
        let labelled = self.visible(path).and_then(|old| label_in(old.text().ok()?)).max(declared);
        let anywhere = label_in(&text).unwrap_or(self.policy.default_classification);
        let mut note = self.as_stored(path, text)?;
        if note.classification != due || Some(anywhere) < labelled {
            note = self.as_stored(path, stamped(note.text()?, due)?)?;
        }
        if note.classification == due {
            Ok(note)
        } else {
            Err(WriteDenial::does_not_apply(NOT_KEPT))
        }
    }

    fn as_stored(&self, path: &NotePath, text: String) -> Result<Note, WriteDenial> {
        self.policy.check_size(&text).map_err(WriteDenial::Invalid)?;
        match text.into_bytes().into() {
            text @ NoteContent::Text(_) => Ok(self.policy.classify(path.clone(), text)),
            _ => Err(WriteDenial::Invalid(Invalid::new("a note cannot open with a NUL character"))),
        }
    }
}

fn stamped(text: &str, classification: Classification) -> Result<String, WriteDenial> {
    let stamped = FrontMatter::of(text).edit_or_add(&label_property(classification), &[]);
    stamped.map_err(|_| WriteDenial::does_not_apply(NOT_KEPT))
}

/// Refuses a request that says outright that a note is to be lower than it is.
pub fn refuse_lowering(
    declared: Option<Classification>,
    present: Option<Classification>,
) -> Result<(), WriteDenial> {
    match declared.zip(present) {
        Some((declared, present)) if declared < present => {
            Err(WriteDenial::Invalid(Invalid(format!(
                "the note is {present}, and only its owner can lower that, so leave `classification` alone"
            ))))
        }
        _ => Ok(()),
    }
}
