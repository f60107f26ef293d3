use secrecy::SecretString;

use crate::domain::access::AuthorityVersion;
use crate::domain::primitives::Invalid;
use crate::ports::Unavailable;
use crate::ports::inbound::AdminError;
use crate::ports::store::{Commit, CommitError};

/// How often a decision is made afresh because authority changed under it.
pub const MAX_ATTEMPTS: usize = 64;

/// Why a change to authority was not made.
#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// Authority has changed since the human who asked was admitted, and they may be so no longer.
    #[error("something else changed at the same moment, so nothing was done; try again")]
    Stale,
    #[error(transparent)]
    Commit(#[from] CommitError),
}

impl From<Unavailable> for ChangeError {
    fn from(cause: Unavailable) -> Self {
        Self::Commit(cause.into())
    }
}

/// `basis` is the version at which the human who asks was admitted, if they depend on one.
pub fn require_version(
    expected_version: Option<AuthorityVersion>,
    current: AuthorityVersion,
) -> Result<(), ChangeError> {
    if expected_version.is_none_or(|expected_version| expected_version == current) {
        Ok(())
    } else {
        Err(ChangeError::Stale)
    }
}

/// Repeats a read, a decision and a commit until no other change has come between them.
pub async fn retry_on_conflict<T, F>(attempt: impl Fn() -> F) -> Result<T, ChangeError>
where
    F: Future<Output = Result<T, ChangeError>>,
{
    for _ in 1..MAX_ATTEMPTS {
        match attempt().await {
            Err(ChangeError::Commit(CommitError::Conflict)) => {}
            settled => return settled,
        }
    }
    attempt().await
}

impl From<ChangeError> for AdminError {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Invalid(why) => why.into(),
            ChangeError::Commit(CommitError::Unavailable(cause)) => cause.into(),
            ChangeError::Stale | ChangeError::Commit(CommitError::Conflict) => {
                Self::Outdated(ChangeError::Stale.to_string())
            }
        }
    }
}
