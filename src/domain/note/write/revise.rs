//! The writes that give one path a new text.

use super::{
    Denial, NO_REVISION, Planner,
    labelling::{Draft, refuse_lowering},
    request::{Append, Edit, Put, Restore, SetProperties},
    text,
};
use crate::domain::{
    classification::Classification,
    digest::Digest,
    fold::fold,
    note::{
        front_matter::FrontMatter,
        label::{self, label_in},
        path::NotePath,
        policy::{Note, label_property, revision},
    },
};

const TAKEN: &str = "that path is taken, and nothing was changed; choose another or, to replace \
     the note there, read it and pass its `revision` to brain_write";
const STALE: &str = "the note has changed since that revision, so this was not applied; \
     read it again, and redo your change on the new revision";

impl Planner {
    pub(super) fn put(&self, put: &Put) -> Result<Note, Denial> {
        let Put { path, content, classification: declared, revision } = put;
        refuse_lowering(*declared, self.visible(path).map(|note| note.classification))?;
        let inherited = match revision {
            Some(_) => Some(self.at_revision(path, *revision)?.classification),
            None => self.vacant(path, None)?,
        };
        refuse_lowering(*declared, inherited)?;
        self.settle(Draft { path, text: content.clone(), declared: *declared, inherited })
    }

    pub(super) fn append(
        &self,
        Append { path, content, section }: &Append,
    ) -> Result<Note, Denial> {
        let note = self.existing(path)?;
        let text = text::append(note.text()?, content, section.as_deref())?;
        let inherited = label_in(content).max(Some(note.classification));
        self.settle(Draft { path, text, declared: None, inherited })
    }

    pub(super) fn edit(&self, Edit { path, old, new, revision }: &Edit) -> Result<Note, Denial> {
        let note = self.at_revision(path, *revision)?;
        self.succeed(note, text::replace_once(note.text()?, old, new)?)
    }

    pub(super) fn set_properties(&self, request: &SetProperties) -> Result<Note, Denial> {
        let note = self.existing(&request.path)?;
        let label = request.label().map_err(Denial::Invalid)?;
        let is_unset = request.unset.iter().any(|key| fold(key) == label::KEY);
        let declared = label.or(is_unset.then_some(self.policy.default_classification));
        refuse_lowering(declared, Some(note.classification))?;
        let mut set = request.set.clone();
        set.retain(|key, _| fold(key) != label::KEY);
        set.extend(label.into_iter().flat_map(label_property));
        self.succeed(note, FrontMatter::of(note.text()?).edit_or_add(&set, &request.unset)?)
    }

    pub(super) fn restore(&self, Restore { path, revision }: &Restore) -> Result<Note, Denial> {
        let old = self.scene.find_revision(&self.caller, &self.policy, path, *revision);
        let (old, text) =
            old.zip(self.old_text.clone()).ok_or_else(|| Denial::unfit(NO_REVISION))?;
        match self.visible(path) {
            // What cannot be kept as a revision is not replaced.
            Some(note) => drop(note.text()?),
            None => drop(self.vacant(path, None)?),
        }
        self.settle(Draft { path, text, declared: None, inherited: Some(old.classification) })
    }

    /// `note` with a new text.
    pub(super) fn succeed(&self, note: &Note, text: String) -> Result<Note, Denial> {
        let inherited = Some(note.classification);
        self.settle(Draft { path: &note.path, text, declared: None, inherited })
    }

    /// Requires that no note but the one `leaving` has `path` in any spelling, since many file
    /// systems take them all for one. Returns what a new note inherits from a deleted one.
    pub(super) fn vacant(
        &self,
        path: &NotePath,
        leaving: Option<&NotePath>,
    ) -> Result<Option<Classification>, Denial> {
        let key = path.key();
        if self.scene.present().any(|note| Some(&note.path) != leaving && note.path.key() == key) {
            return Err(Denial::unfit(TAKEN));
        }
        Ok(self.scene.deleted_at(&self.caller, &self.policy, path))
    }

    fn at_revision(&self, path: &NotePath, expected: Option<Digest>) -> Result<&Note, Denial> {
        let note = self.existing(path)?;
        let found = revision(note.text()?);
        if expected.is_some_and(|expected| expected != found) {
            return Err(Denial::unfit(STALE));
        }
        Ok(note)
    }
}
