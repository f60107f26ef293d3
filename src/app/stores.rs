use std::sync::Arc;

use crate::domain::primitives::DigestKey;
use crate::ports::Unavailable;
use crate::ports::external::{Clock, Signer};
use crate::ports::store::{
    ApprovalStore, Checkpoints, Commit, CommitError, Cursors, IdentityStore, Journal, LedgerStore,
    OAuthStore,
};

/// The database, as the use cases see it.
#[derive(Clone)]
pub struct Stores {
    pub journal: Arc<dyn Journal>,
    pub identity: Arc<dyn IdentityStore>,
    pub approvals: Arc<dyn ApprovalStore>,
    pub oauth: Arc<dyn OAuthStore>,
    pub cursors: Arc<dyn Cursors>,
    pub ledger: Arc<dyn LedgerStore>,
    pub clock: Arc<dyn Clock>,
    pub key: DigestKey,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub signer: Arc<dyn Signer>,
}

impl Stores {
    /// For what any request or replica may record. False if another got there first.
    pub async fn commit_once(&self, commit: Commit) -> Result<bool, Unavailable> {
        match self.journal.commit(commit).await {
            Ok(()) => Ok(true),
            Err(CommitError::Conflict) => Ok(false),
            Err(CommitError::Unavailable(cause)) => Err(cause),
        }
    }
}
