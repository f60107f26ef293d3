//! Getting a call's outcome into the ledger, through a fault that passes before the call's deadline.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use crate::app::ledger::GRACE;
use crate::app::stores::Stores;
use crate::domain::access::AuthorityVersion;
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{CallId, Time};
use crate::domain::tools::Outcome;
use crate::ports::store::{CallCommit, CallStateChange, Commit, CommitError, Conflict, was_first};
use crate::ports::{Result, Unavailable};

const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_millis(500))
    .without_max_times();

pub struct UncommittedOutcome {
    pub call: CallId,
    pub outcome: Outcome,
    pub deadline: Time,
    pub commit: CallCommit,
    /// Committed with it, unless a new request has taken the approval's place meanwhile.
    pub undo: Vec<CallStateChange>,
    /// One for each mark that the result calls for. They go first.
    pub marks: Vec<CallCommit>,
    /// A version at which the connection had them all. While that stands, they need no commit.
    pub marked_at: Option<AuthorityVersion>,
}

impl UncommittedOutcome {
    pub async fn commit(&self, stores: &Stores) -> Result<(), CommitError> {
        if let Some(version) = self.marked_at {
            match self.with_undo(stores, self.commit.clone().at_version(version)).await {
                Err(CommitError::Conflict(Conflict::AuthorityChanged)) => {}
                settled => return settled,
            }
        }
        for mark in &self.marks {
            was_first(stores.journal.commit(mark.clone()).await)?;
        }
        self.with_undo(stores, self.commit.clone()).await
    }

    async fn with_undo(&self, stores: &Stores, commit: CallCommit) -> Result<(), CommitError> {
        if !self.undo.is_empty() {
            let undoing = self.undo.iter().cloned().fold(commit.clone(), Commit::with);
            match stores.journal.commit(undoing).await {
                Err(CommitError::Conflict(_)) => {}
                settled => return settled,
            }
        }
        stores.journal.commit(commit).await
    }

    /// Whether it is in the ledger in the end. An attempt that seemed to fail may have been written.
    pub async fn retry(self, stores: Stores) -> bool {
        self.until_deadline(&stores, || async {
            match self.commit(&stores).await {
                Ok(()) => Ok(true),
                Err(CommitError::Unavailable(cause)) => Err(cause),
                Err(CommitError::Conflict(_)) => Ok(self
                    .recorded(&stores)
                    .await?
                    .iter()
                    .any(|entry| entry.outcome == Some(self.outcome))),
            }
        })
        .await
    }

    /// For a call that was not run because its intent was not confirmed, and may yet be written.
    pub async fn commit_if_intent_lands(self, stores: Stores) -> bool {
        let has_landed = self.until_deadline(&stores, || async {
            // Commits keep their order, so after this one the intent's fate is settled.
            was_first(stores.journal.commit(Commit::empty(&self.commit.tenant)).await)?;
            Ok(!self.recorded(&stores).await?.is_empty())
        });
        has_landed.await && self.retry(stores).await
    }

    async fn recorded(&self, stores: &Stores) -> Result<Vec<ParsedLedgerLine>> {
        let rows = stores.ledger.about(&self.commit.tenant, &self.call.to_string()).await?;
        Ok(rows.iter().filter_map(|row| ParsedLedgerLine::read(&row.line)).collect())
    }

    /// After that, recovery closes the call as unknown.
    async fn until_deadline<F: Future<Output = Result<bool>>>(
        &self,
        stores: &Stores,
        attempt: impl FnMut() -> F,
    ) -> bool {
        let has_time = |_: &Unavailable| stores.clock.now() < self.deadline.plus(GRACE);
        attempt.retry(BACK_OFF).when(has_time).await.unwrap_or(false)
    }
}
