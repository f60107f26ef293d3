use super::approval_api::ApprovalError;
use crate::domain::identity::{LacksRole, PasskeyError};
use crate::domain::ledger::NoReceipt;
use crate::domain::primitives::Invalid;
use crate::ports::unavailable::Unavailable;

/// Why a human did not get what they asked for.
#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error(transparent)]
    LacksRole(#[from] LacksRole),
    #[error("there is nothing at this address")]
    NotFound,
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{}", NoReceipt::Pruned)]
    Pruned,
    /// What the human saw is no longer so. Nothing was changed.
    #[error("{0}")]
    Outdated(String),
    /// Authority changed between reading and committing. Nothing was changed.
    #[error("something else changed at the same moment, so nothing was done; try again")]
    Stale,
    #[error("the name or the password is wrong")]
    WrongPassword,
    #[error("that is not your password")]
    WrongOwnPassword,
    #[error("there have been too many attempts with this name; try again in 15 minutes")]
    Throttled,
    #[error("too many people are signing in; try again in a moment")]
    Overloaded,
    #[error(
        "single sign-on does not work just now, and the server's log says why; try again, or sign in as a local user"
    )]
    ProviderFailed,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<ApprovalError> for AdminError {
    fn from(error: ApprovalError) -> Self {
        match error {
            ApprovalError::LacksRole(lack) => lack.into(),
            ApprovalError::Unavailable(cause) => cause.into(),
            ApprovalError::Invalid(why) => why.into(),
            ApprovalError::NotFound
            | ApprovalError::NoHumanToken
            | ApprovalError::Unauthenticated => Self::NotFound,
            ApprovalError::Undecidable(_) => Self::Outdated(error.to_string()),
            ApprovalError::Stale => Self::Stale,
        }
    }
}

impl From<PasskeyError> for AdminError {
    fn from(error: PasskeyError) -> Self {
        Invalid(error.to_string()).into()
    }
}

impl From<NoReceipt> for AdminError {
    fn from(why: NoReceipt) -> Self {
        match why {
            NoReceipt::Unknown => Self::NotFound,
            NoReceipt::Pruned => Self::Pruned,
        }
    }
}
