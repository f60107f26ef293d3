use crate::domain::limits::Overloaded;
use crate::domain::notes::ShownNote;
use crate::domain::notes::write::WriteDenial;
use crate::domain::primitives::Invalid;
use crate::ports::Unavailable;
use crate::ports::store::{CommitError, Conflict};

/// Why a tool gave no result. A backend's own words go to the log, never to the caller.
#[derive(Debug, Clone, thiserror::Error)]
pub enum BrainError {
    #[error(transparent)]
    Denied(#[from] WriteDenial),
    /// Its words list some notes or their headings, which counts as showing those notes.
    #[error("{0}")]
    WithChoices(Invalid, Vec<ShownNote>),
    #[error(
        "the note keeps changing or its path is not free, and nothing was changed; \
         try again shortly, or at another path"
    )]
    Conflict,
    #[error(
        "the notes have just changed, so this is no longer the change that a human approved, and \
         nothing was changed; repeat the call to ask again"
    )]
    NotAsApproved,
    #[error("the notes have just changed, and nothing was written; repeat the call")]
    NotAsDecided,
    #[error("too many calls on the notes are waiting, and nothing was changed; make fewer at once")]
    Overloaded,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    NotWritten(Unavailable),
    #[error(transparent)]
    Uncertain(Unavailable),
}

impl From<Overloaded> for BrainError {
    fn from(_: Overloaded) -> Self {
        Self::Overloaded
    }
}

impl From<Invalid> for BrainError {
    fn from(why: Invalid) -> Self {
        Self::Denied(why.into())
    }
}

/// For an owner's own change to the notes.
impl From<BrainError> for CommitError {
    fn from(failure: BrainError) -> Self {
        match failure {
            BrainError::Conflict => Conflict::RecordChanged.into(),
            other => Unavailable::new(other).into(),
        }
    }
}
