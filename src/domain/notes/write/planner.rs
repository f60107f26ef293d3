use std::sync::Arc;

use super::denial::{NO_NOTE, NOT_KEPT, WriteDenial};
use super::loaded_notes::LoadedNotes;
use super::plan::{MoveContext, PlannedChange, WritePlan};
use super::request::NoteWrite;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::classification_policy::NotePolicy;
use crate::domain::notes::content::Note;
use crate::domain::primitives::{NotePath, Time};

/// All that a plan depends on besides its request.
pub struct WritePlanner {
    pub caller: Arc<Caller>,
    pub policy: NotePolicy,
    pub working_set: LoadedNotes,
    /// The least that a new note is classified as, for what the caller has been handed.
    pub marked_as: Classification,
    pub moving: MoveContext,
    /// For a restore: the text of the revision.
    pub old_text: Option<String>,
    pub now: Time,
    pub entropy: [u8; 4],
    /// For a capture: the path that an earlier plan of it chose.
    pub capture_path: Option<NotePath>,
}

impl WritePlanner {
    pub fn plan(&self, write: &NoteWrite) -> Result<WritePlan, WriteDenial> {
        write.precheck(&self.caller, &self.policy)?;
        let plan = match write {
            NoteWrite::Capture(capture) => {
                let note = capture.note(
                    &self.caller,
                    &self.policy,
                    self.marked_as,
                    self.now,
                    self.entropy,
                );
                let note = note.map_err(WriteDenial::Invalid)?;
                WritePlan::putting(Note {
                    path: self.capture_path.clone().unwrap_or(note.path),
                    ..note
                })
            }
            NoteWrite::Put(put) => WritePlan::putting(self.put(put)?),
            NoteWrite::Append(append) => WritePlan::putting(self.append(append)?),
            NoteWrite::Edit(edit) => WritePlan::putting(self.edit(edit)?),
            NoteWrite::SetProperties(properties) => {
                WritePlan::putting(self.set_properties(properties)?)
            }
            NoteWrite::Restore(restore) => WritePlan::putting(self.restore(restore)?),
            NoteWrite::Daily(daily) => WritePlan::putting(self.daily(daily)?),
            NoteWrite::Move(_) => self.relocate(None),
            NoteWrite::MoveFolder(folder) => self.relocate(Some(folder)),
            NoteWrite::Delete(delete) => {
                let gone = PlannedChange { path: delete.path.clone(), note: None };
                WritePlan::about(self.existing(&delete.path)?, vec![gone])
            }
        }?;
        plan.changes.iter().try_for_each(|change| self.permit(change))?;
        Ok(plan)
    }

    /// The last word on every change, whichever tool planned it.
    fn permit(&self, change: &PlannedChange) -> Result<(), WriteDenial> {
        if !self.caller.connection().folders.may_write(&change.path) {
            return Err(WriteDenial::Outside);
        }
        let level = |note: &Note| note.classification;
        let before = self.working_set.note(&change.path).map(level);
        let after = change.note.as_ref().map(level);
        if after.is_some() && after < before {
            return Err(WriteDenial::does_not_apply(NOT_KEPT));
        }
        let beyond = before.max(after).filter(|highest| !self.caller.may_hold(*highest));
        beyond.map_or(Ok(()), |highest| Err(WriteDenial::Above(highest)))
    }

    pub(super) fn visible(&self, path: &NotePath) -> Option<&Note> {
        self.working_set.visible(&self.caller, path)
    }

    pub(super) fn existing(&self, path: &NotePath) -> Result<&Note, WriteDenial> {
        self.visible(path).ok_or_else(|| WriteDenial::does_not_apply(NO_NOTE))
    }
}
