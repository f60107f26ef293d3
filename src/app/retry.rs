use crate::domain::access::AuthorityVersion;
use crate::domain::primitives::{Invalid, UnknownName};
use crate::ports::Unavailable;
use crate::ports::inbound::AdminError;
use crate::ports::store::CommitError;

/// How often a decision is made afresh because authority changed under it.
pub const MAX_ATTEMPTS: usize = 64;

/// Why a change to authority was not made.
#[derive(Debug, thiserror::Error)]
pub enum AuthorityChangeError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// It is as was asked, so a form that is sent twice has not failed.
    #[error("{0}")]
    Already(String),
    /// Authority has changed since the human who asked was admitted, and they may be so no longer.
    #[error("something else changed at the same moment, so nothing was done; try again")]
    Stale,
    #[error(transparent)]
    Commit(#[from] CommitError),
}

impl From<Unavailable> for AuthorityChangeError {
    fn from(cause: Unavailable) -> Self {
        Self::Commit(cause.into())
    }
}

/// `expected` is the version at which the human who asks was admitted, if they depend on one.
pub fn require_version(
    expected: Option<AuthorityVersion>,
    current: AuthorityVersion,
) -> Result<(), AuthorityChangeError> {
    if expected.is_none_or(|expected| expected == current) {
        Ok(())
    } else {
        Err(AuthorityChangeError::Stale)
    }
}

/// Repeats a read, a decision and a commit, up to `times` in all, while others come between them.
pub async fn retry<F: Future>(
    times: usize,
    is_conflict: impl Fn(&F::Output) -> bool,
    mut attempt: impl FnMut() -> F,
) -> F::Output {
    for _ in 1..times {
        let result = attempt().await;
        if !is_conflict(&result) {
            return result;
        }
    }
    attempt().await
}

pub async fn retry_on_conflict<T, F: Future<Output = Result<T, AuthorityChangeError>>>(
    attempt: impl FnMut() -> F,
) -> F::Output {
    let is_conflict =
        |it: &_| matches!(it, Err(AuthorityChangeError::Commit(CommitError::Conflict(_))));
    retry(MAX_ATTEMPTS, is_conflict, attempt).await
}

impl From<AuthorityChangeError> for AdminError {
    fn from(error: AuthorityChangeError) -> Self {
        match error {
            AuthorityChangeError::Invalid(why) => why.into(),
            AuthorityChangeError::Unknown(unknown) => Invalid(unknown.why).into(),
            AuthorityChangeError::Commit(CommitError::Unavailable(cause)) => cause.into(),
            AuthorityChangeError::Stale
            | AuthorityChangeError::Commit(CommitError::Conflict(_)) => Self::Stale,
            AuthorityChangeError::Already(what) => Self::Outdated(what),
        }
    }
}
