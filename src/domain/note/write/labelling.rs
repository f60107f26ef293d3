//! Classification only rises. Every new text becomes a note here, and is judged by its bytes.

use super::{Denial, Planner};
use crate::domain::{
    Invalid,
    classification::Classification,
    note::{
        front_matter::FrontMatter,
        label::label_in,
        path::NotePath,
        policy::{Content, Note, label_property},
    },
};

pub const NOT_KEPT: &str = "the note's front matter would not hold its classification, so nothing \
     was changed; read the note, and repair its front matter with brain_edit or brain_write";

/// A text on its way to becoming a note.
pub struct Draft<'a> {
    pub path: &'a NotePath,
    pub text: String,
    /// What the request says of it. Unlike `inherited`, this stands in for the default.
    pub declared: Option<Classification>,
    /// The classification of whatever it replaces or comes from.
    pub inherited: Option<Classification>,
}

impl Planner {
    /// Stamps a label only if the text would not otherwise have the classification that it must, or
    /// would owe to its folder what a label said: the owner may yet move the note out of there.
    pub(super) fn settle(&self, draft: Draft) -> Result<Note, Denial> {
        let Draft { path, text, declared, inherited } = draft;
        let own = self.policy.classify_write(&self.caller, path, &text, declared);
        let due = inherited.map_or(own, |inherited| inherited.max(own));
        if !self.caller.may_hold(due) {
            return Err(Denial::Above(due));
        }
        let labelled = self.visible(path).and_then(|old| label_in(old.text().ok()?)).max(declared);
        let anywhere = label_in(&text).unwrap_or(self.policy.default_classification);
        let mut note = self.as_stored(path, text)?;
        if note.classification != due || Some(anywhere) < labelled {
            note = self.as_stored(path, stamped(note.text()?, due)?)?;
        }
        if note.classification == due { Ok(note) } else { Err(Denial::unfit(NOT_KEPT)) }
    }

    fn as_stored(&self, path: &NotePath, text: String) -> Result<Note, Denial> {
        self.policy.check_size(&text).map_err(Denial::Invalid)?;
        match text.into_bytes().into() {
            text @ Content::Text(_) => Ok(self.policy.classify(path.clone(), text)),
            _ => Err(Denial::Invalid(Invalid::new("a note cannot open with a NUL character"))),
        }
    }
}

fn stamped(text: &str, classification: Classification) -> Result<String, Denial> {
    let stamped = FrontMatter::of(text).edit_or_add(&label_property(classification), &[]);
    stamped.map_err(|_| Denial::unfit(NOT_KEPT))
}

/// Refuses a request that says outright that a note is to be lower than it is.
pub fn refuse_lowering(
    declared: Option<Classification>,
    present: Option<Classification>,
) -> Result<(), Denial> {
    match declared.zip(present) {
        Some((declared, present)) if declared < present => Err(Denial::Invalid(Invalid(format!(
            "the note is {present}, and only its owner can lower that, so leave `classification` alone"
        )))),
        _ => Ok(()),
    }
}
