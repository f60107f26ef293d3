//! Getting a call's outcome into the ledger, through a fault that passes before the call's deadline.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use crate::{
    app::{records::Records, upkeep::GRACE},
    domain::{
        execution::Outcome,
        id::CallId,
        ledger::entry::{Entry, Event},
        time::Time,
    },
    ports::{
        Unavailable,
        journal::{Change, Commit, CommitError},
    },
};

const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_millis(500))
    .without_max_times();

pub struct PendingOutcome {
    pub call: CallId,
    pub outcome: Outcome,
    pub deadline: Time,
    pub commit: Commit,
    /// Committed with it, unless a new request has taken the approval's place meanwhile.
    pub undo: Option<Change>,
}

impl PendingOutcome {
    pub async fn commit(&self, records: &Records) -> Result<(), CommitError> {
        if let Some(undo) = &self.undo {
            match records.journal.commit(self.commit.clone().with(undo.clone())).await {
                Err(CommitError::Conflict) => {}
                settled => return settled,
            }
        }
        records.journal.commit(self.commit.clone()).await
    }

    /// Whether it is in the ledger in the end. An attempt that seemed to fail may have been written.
    pub async fn retry(self, records: Records) -> bool {
        self.until_deadline(&records, || async {
            match self.commit(&records).await {
            Ok(()) => Ok(true),
            Err(CommitError::Unavailable(cause)) => Err(cause),
            Err(CommitError::Conflict) => Ok(self.recorded(&records).await?.iter().any(|event| {
                matches!(event, Event::CallFinished { outcome, .. } if *outcome == self.outcome)
            })),
        }
        })
        .await
    }

    /// For a call that was not run because its intent was not confirmed, and may yet be written.
    pub async fn commit_if_intent_lands(self, records: Records) -> bool {
        let has_landed = self.until_deadline(&records, || async {
            // Commits keep their order, so after this one the intent's fate is settled.
            records.commit_once(Commit::empty(&self.commit.tenant)).await?;
            Ok(!self.recorded(&records).await?.is_empty())
        });
        has_landed.await && self.retry(records).await
    }

    async fn recorded(&self, records: &Records) -> Result<Vec<Event>, Unavailable> {
        let rows = records.ledger.about(&self.commit.tenant, &self.call.to_string()).await?;
        Ok(rows.iter().filter_map(|row| Some(Entry::read(&row.line)?.event)).collect())
    }

    /// After that, recovery closes the call as unknown.
    async fn until_deadline<F: Future<Output = Result<bool, Unavailable>>>(
        &self,
        records: &Records,
        attempt: impl FnMut() -> F,
    ) -> bool {
        let has_time = |_: &Unavailable| records.clock.now() < self.deadline.plus(GRACE);
        attempt.retry(BACK_OFF).when(has_time).await.unwrap_or(false)
    }
}
