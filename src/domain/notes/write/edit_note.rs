//! The writes that give one path a new text.

use super::classify_draft::{NoteDraft, refuse_lowering};
use super::denial::{NO_REVISION, WriteDenial};
use super::edit_text;
use super::planner::WritePlanner;
use super::request::{AppendToNote, EditNote, OpenDailyNote, PutNote, RestoreNote, SetProperties};
use crate::domain::access::Classification;
use crate::domain::notes::classification_policy::{label_property, revision};
use crate::domain::notes::content::Note;
use crate::domain::notes::parse::{FrontMatter, label, label_in};
use crate::domain::primitives::{Digest, NotePath, normalize};

const TAKEN: &str = "that path is taken, and nothing was changed; choose another or, to replace \
     the note there, read it and pass its `revision` to brain_write";
const STALE: &str = "the note has changed since that revision, so this was not applied; \
     read it again, and redo your change on the new revision";

impl WritePlanner {
    pub(super) fn put(&self, put: &PutNote) -> Result<Note, WriteDenial> {
        let PutNote { path, content, classification: declared, revision } = put;
        refuse_lowering(*declared, self.visible(path).map(|note| note.classification))?;
        let inherited = match revision {
            Some(_) => Some(self.at_revision(path, *revision)?.classification),
            None => self.vacant(path, None)?,
        };
        refuse_lowering(*declared, inherited)?;
        let inherited = inherited.max(revision.is_none().then_some(self.marked_as));
        self.settle(NoteDraft { path, text: content.clone(), declared: *declared, inherited })
    }

    pub(super) fn append(
        &self,
        AppendToNote { path, content, section }: &AppendToNote,
    ) -> Result<Note, WriteDenial> {
        let note = self.existing(path)?;
        let text = edit_text::append(note.text()?, content, section.as_deref())?;
        let inherited = label_in(content).max(Some(note.classification));
        self.settle(NoteDraft { path, text, declared: None, inherited })
    }

    pub(super) fn edit(
        &self,
        EditNote { path, old, section, new, all, revision }: &EditNote,
    ) -> Result<Note, WriteDenial> {
        let (note, section) = (self.at_revision(path, *revision)?, section.as_deref());
        let text = match old {
            Some(old) => edit_text::replace(note.text()?, section, (old, new), *all),
            None => edit_text::replace_section(note.text()?, section.unwrap_or_default(), new),
        };
        self.succeed(note, text?)
    }

    /// A template that the caller may not see is a missing one.
    pub(super) fn daily(
        &self,
        OpenDailyNote { day, append, section }: &OpenDailyNote,
    ) -> Result<Note, WriteDenial> {
        let (path, template) = (&day.path, day.template.as_ref().and_then(|it| self.visible(it)));
        let (mut text, inherited) = match self.visible(path) {
            Some(note) => (note.text()?.to_owned(), Some(note.classification)),
            None => (
                day.fill_in(template.map_or(Ok(""), Note::text)?),
                self.vacant(path, None)?
                    .max(template.map(|it| it.classification))
                    .max(Some(self.marked_as)),
            ),
        };
        if let Some(content) = append {
            text = edit_text::append(&text, content, section.as_deref())?;
        }
        let inherited = inherited.max(append.as_deref().and_then(label_in));
        self.settle(NoteDraft { path, text, declared: None, inherited })
    }

    pub(super) fn set_properties(&self, request: &SetProperties) -> Result<Note, WriteDenial> {
        let note = self.existing(&request.path)?;
        let label = request.label().map_err(WriteDenial::Invalid)?;
        let is_unset = request.unset.iter().any(|key| normalize(key) == label::KEY);
        let declared = label.or(is_unset.then_some(self.policy.default_classification));
        refuse_lowering(declared, Some(note.classification))?;
        let mut set = request.set.clone();
        set.retain(|key, _| normalize(key) != label::KEY);
        set.extend(label.into_iter().flat_map(label_property));
        self.succeed(note, FrontMatter::of(note.text()?).edit_or_add(&set, &request.unset)?)
    }

    pub(super) fn restore(
        &self,
        RestoreNote { path, revision }: &RestoreNote,
    ) -> Result<Note, WriteDenial> {
        let old = self.working_set.find_revision(&self.caller, &self.policy, path, *revision);
        let (old, text) = old
            .zip(self.old_text.clone())
            .ok_or_else(|| WriteDenial::does_not_apply(NO_REVISION))?;
        match self.visible(path) {
            // What cannot be kept as a revision is not replaced.
            Some(note) => drop(note.text()?),
            None => drop(self.vacant(path, None)?),
        }
        self.settle(NoteDraft { path, text, declared: None, inherited: Some(old.classification) })
    }

    /// `note` with a new text.
    pub(super) fn succeed(&self, note: &Note, text: String) -> Result<Note, WriteDenial> {
        let inherited = Some(note.classification);
        self.settle(NoteDraft { path: &note.path, text, declared: None, inherited })
    }

    /// Requires that no note but the one `leaving` has `path` in any spelling, since many file
    /// systems take them all for one. Returns what a new note inherits from a deleted one.
    pub(super) fn vacant(
        &self,
        path: &NotePath,
        leaving: Option<&NotePath>,
    ) -> Result<Option<Classification>, WriteDenial> {
        let key = path.key();
        if self
            .working_set
            .present()
            .any(|note| Some(&note.path) != leaving && note.path.key() == key)
        {
            return Err(WriteDenial::does_not_apply(TAKEN));
        }
        Ok(self.working_set.deleted_at(&self.caller, &self.policy, path))
    }

    fn at_revision(&self, path: &NotePath, expected: Option<Digest>) -> Result<&Note, WriteDenial> {
        let note = self.existing(path)?;
        let found = revision(note.text()?);
        if expected.is_some_and(|expected| expected != found) {
            return Err(WriteDenial::does_not_apply(STALE));
        }
        Ok(note)
    }
}
