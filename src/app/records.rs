use std::sync::Arc;

use crate::{
    domain::{Invalid, caller::Version, digest::DigestKey},
    ports::{
        Unavailable,
        approvals::ApprovalReads,
        authority::AuthorityReads,
        authorizations::Authorizations,
        checkpoints::Checkpoints,
        clock::Clock,
        cursors::Cursors,
        journal::{Commit, CommitError, Journal},
        ledger::LedgerReads,
        signer::Signer,
    },
};

/// How often a decision is made afresh because authority changed under it.
pub const MAX_ATTEMPTS: usize = 64;

/// The database, as the use cases see it.
#[derive(Clone)]
pub struct Records {
    pub journal: Arc<dyn Journal>,
    pub authority: Arc<dyn AuthorityReads>,
    pub approvals: Arc<dyn ApprovalReads>,
    pub authorizations: Arc<dyn Authorizations>,
    pub cursors: Arc<dyn Cursors>,
    pub ledger: Arc<dyn LedgerReads>,
    pub clock: Arc<dyn Clock>,
    pub key: DigestKey,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub signer: Arc<dyn Signer>,
}

impl Records {
    /// For what any request or replica may record. False if another got there first.
    pub async fn commit_once(&self, commit: Commit) -> Result<bool, Unavailable> {
        match self.journal.commit(commit).await {
            Ok(()) => Ok(true),
            Err(CommitError::Conflict) => Ok(false),
            Err(CommitError::Unavailable(cause)) => Err(cause),
        }
    }
}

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
pub fn require_basis(basis: Option<Version>, current: Version) -> Result<(), ChangeError> {
    if basis.is_none_or(|basis| basis == current) { Ok(()) } else { Err(ChangeError::Stale) }
}

/// Repeats a read, a decision and a commit until no other change has come between them.
pub async fn until_uncontested<T, F>(attempt: impl Fn() -> F) -> Result<T, ChangeError>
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
