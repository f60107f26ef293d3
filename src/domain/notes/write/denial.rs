use crate::domain::access::{Classification, OUTSIDE_FOLDERS};
use crate::domain::primitives::Invalid;
use crate::domain::tools::PredictedEffects;

pub const NOT_KEPT: &str = "the note's front matter would not hold its classification, so nothing \
     was changed; read the note, and repair its front matter with brain_edit or brain_write";

pub const NO_NOTE: &str = "there is no note at that path; find the exact path with brain_query";
pub const NO_FOLDER: &str = "there is no note in a folder at that path; brain_outline lists the folders, a note's path ends in .md, and attachments cannot be moved";
pub const NO_REVISION: &str = "there is no such revision at that path; brain_history lists them";

/// Why a write is not made.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum WriteDenial {
    #[error("{OUTSIDE_FOLDERS}")]
    Outside,
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(Invalid),
    #[error("the note would be {0}, which this zone may not handle; tell the user")]
    Above(Classification),
    /// The request is sound, but does not fit the notes as they are.
    #[error(transparent)]
    DoesNotApply(#[from] Invalid),
}

impl WriteDenial {
    pub(super) fn does_not_apply(why: &str) -> Self {
        Self::DoesNotApply(Invalid::new(why))
    }

    /// What the decision makes of it. A write that is merely unfit is allowed, and then fails.
    pub fn effects(self) -> Result<PredictedEffects, Invalid> {
        match self {
            Self::Outside => {
                Ok(PredictedEffects { leaves_folders: true, ..PredictedEffects::default() })
            }
            Self::Invalid(why) => Err(why),
            Self::Above(classification) => Ok(PredictedEffects::writing(classification)),
            Self::DoesNotApply(_) => Ok(PredictedEffects::default()),
        }
    }
}
