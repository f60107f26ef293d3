//! A write is a function from a caller, a request and the notes that it meets, to new notes or a
//! denial. A note that the caller may not see is met only as a path that is taken.

mod labelling;
mod relocate;
mod request;
mod revise;
mod scene;
mod text;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::{request::Write, scene::Scene};
use super::{
    link::resolve::Target,
    path::NotePath,
    policy::{Note, NotePolicy, revision},
};
use crate::domain::{
    Invalid, action::Footprint, caller::Caller, classification::Classification, digest::Digest,
    time::Time,
};

pub const NO_NOTE: &str = "there is no note at that path; find the exact path with brain_query";
pub const NO_SECTION: &str =
    "the note has no such heading; read it without `section` to see its headings";
pub const NO_REVISION: &str = "there is no such revision at that path; brain_history lists them";

/// Why a write is not made.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Denial {
    #[error("that path is outside this connection's folders; ask the owner to widen them")]
    Outside,
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(Invalid),
    #[error("the note would be {0}, which this zone may not handle; tell the user")]
    Above(Classification),
    /// The request is sound, but does not fit the notes as they are.
    #[error(transparent)]
    Unfit(#[from] Invalid),
}

impl Denial {
    fn unfit(why: &str) -> Self {
        Self::Unfit(Invalid::new(why))
    }

    /// What the decision makes of it. A write that is merely unfit is allowed, and then fails.
    pub fn footprint(self) -> Result<Footprint, Invalid> {
        match self {
            Self::Outside => Ok(Footprint { leaves_folders: true, ..Footprint::default() }),
            Self::Invalid(why) => Err(why),
            Self::Above(classification) => Ok(Footprint::writing(classification)),
            Self::Unfit(_) => Ok(Footprint::default()),
        }
    }
}

/// The note that a write was about, as it left it or, if it deleted it, as it last was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub path: NotePath,
    pub classification: Classification,
    pub revision: Digest,
}

pub struct Plan {
    pub written: Written,
    pub changes: Vec<Change>,
    /// Where the written note was before, if it moved.
    pub moved_from: Option<NotePath>,
}

pub struct Change {
    pub path: NotePath,
    /// `None` deletes.
    pub note: Option<Note>,
}

impl Plan {
    /// Each changed note, with the classification that it has afterwards or had last.
    pub fn touched(&self) -> Vec<(NotePath, Classification)> {
        let level = |note: &Option<Note>| {
            note.as_ref().map_or(self.written.classification, |it| it.classification)
        };
        self.changes.iter().map(|change| (change.path.clone(), level(&change.note))).collect()
    }

    fn about(note: &Note, changes: Vec<Change>) -> Result<Self, Denial> {
        let (path, classification) = (note.path.clone(), note.classification);
        let written = Written { path, classification, revision: revision(note.text()?) };
        Ok(Self { written, changes, moved_from: None })
    }

    fn putting(note: Note) -> Result<Self, Denial> {
        Self::about(&note, vec![Change { path: note.path.clone(), note: Some(note.clone()) }])
    }
}

/// All that a plan depends on besides its request.
pub struct Planner {
    pub caller: Arc<Caller>,
    pub policy: NotePolicy,
    pub scene: Scene,
    /// For a move: the visible notes that the links in question might lead to.
    pub targets: Vec<Target>,
    /// For a restore: the text of the revision.
    pub old_text: Option<String>,
    pub now: Time,
    pub entropy: [u8; 4],
    /// For a capture: the path that an earlier plan of it chose.
    pub capture_path: Option<NotePath>,
}

impl Planner {
    pub fn plan(&self, write: &Write) -> Result<Plan, Denial> {
        write.screen(&self.caller, &self.policy)?;
        let plan = match write {
            Write::Capture(capture) => {
                let note = capture.note(&self.caller, &self.policy, self.now, self.entropy);
                let note = note.map_err(Denial::Invalid)?;
                Plan::putting(Note { path: self.capture_path.clone().unwrap_or(note.path), ..note })
            }
            Write::Put(put) => Plan::putting(self.put(put)?),
            Write::Append(append) => Plan::putting(self.append(append)?),
            Write::Edit(edit) => Plan::putting(self.edit(edit)?),
            Write::SetProperties(properties) => Plan::putting(self.set_properties(properties)?),
            Write::Restore(restore) => Plan::putting(self.restore(restore)?),
            Write::Move(request) => self.relocate(request),
            Write::Delete(delete) => {
                let gone = Change { path: delete.path.clone(), note: None };
                Plan::about(self.existing(&delete.path)?, vec![gone])
            }
        }?;
        plan.changes.iter().try_for_each(|change| self.permit(change))?;
        Ok(plan)
    }

    /// The last word on every change, whichever tool planned it.
    fn permit(&self, change: &Change) -> Result<(), Denial> {
        if !self.caller.connection().folders.may_write(&change.path) {
            return Err(Denial::Outside);
        }
        let level = |note: &Note| note.classification;
        let before = self.scene.note(&change.path).map(level);
        let after = change.note.as_ref().map(level);
        if after.is_some() && after < before {
            return Err(Denial::unfit(labelling::NOT_KEPT));
        }
        let beyond = before.max(after).filter(|highest| !self.caller.may_hold(*highest));
        beyond.map_or(Ok(()), |highest| Err(Denial::Above(highest)))
    }

    fn visible(&self, path: &NotePath) -> Option<&Note> {
        self.scene.visible(&self.caller, path)
    }

    fn existing(&self, path: &NotePath) -> Result<&Note, Denial> {
        self.visible(path).ok_or_else(|| Denial::unfit(NO_NOTE))
    }
}
