//! One commit a write. It is sent again only when Gitea has said that it is finished with it, and
//! the branch shows that it was not made.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::StatusCode;
use tokio::time::{sleep, timeout};

use super::api::GiteaError;
use super::commit;
use super::commit::{GitCommitStatus, GiteaCommitRequest};
use super::store::GiteaStore;
use crate::domain::primitives::Principal;
use crate::ports::Unavailable;
use crate::ports::notes::{NoteChange, NoteWriteError};

/// For a commit that overlapped with someone's push.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_times(3)
    .with_jitter();
/// How long a commit whose answer was lost is looked for, and how often.
const SEARCH_WAIT: Duration = Duration::from_secs(10);
const SEARCH_PAUSE: Duration = Duration::from_millis(500);

impl GiteaStore {
    pub(super) async fn commit(
        &self,
        changes: &[NoteChange],
        authors: &[Principal],
    ) -> Result<(), NoteWriteError> {
        let mut pauses = BACK_OFF.build();
        let mut was_in_doubt = false;
        loop {
            let tree = self.current().await.map_err(failed)?;
            // The 500 may have been a proxy's, and the commit made after all.
            if was_in_doubt && changes.iter().all(|change| commit::is_done(change, &tree)) {
                return Ok(());
            }
            changes.iter().try_for_each(|change| commit::check(change, &tree))?;
            let changes: Vec<_> =
                changes.iter().filter(|change| !commit::is_done(change, &tree)).collect();
            if changes.is_empty() {
                return Ok(());
            }
            let commit = GiteaCommitRequest::new(self.api.branch(), &changes, authors);
            let Err(fault) = self.api.commit(&commit).await else { return Ok(()) };
            if self.fate_after(&fault, &changes).await? == GitCommitStatus::Made {
                return Ok(());
            }
            was_in_doubt |= matches!(fault, GiteaError::Status(StatusCode::INTERNAL_SERVER_ERROR));
            // The next round finds the conflict, if there is one.
            sleep(pauses.next().ok_or_else(|| failed(fault))?).await;
        }
    }

    /// An error, unless the commit was made or may safely be sent again.
    async fn fate_after(
        &self,
        fault: &GiteaError,
        changes: &[&NoteChange],
    ) -> Result<GitCommitStatus, NoteWriteError> {
        let uncertain = || NoteWriteError::Uncertain(Unavailable::new(fault));
        match fault {
            // A stale `sha` is 422, and a note that is gone 404.
            GiteaError::Status(
                StatusCode::UNPROCESSABLE_ENTITY | StatusCode::NOT_FOUND | StatusCode::CONFLICT,
            ) => Ok(GitCommitStatus::NotMade),
            // Gitea says this when a push got in first, but also when it fails after committing.
            GiteaError::Status(StatusCode::INTERNAL_SERVER_ERROR) => {
                match self.status_of(changes).await {
                    Some(GitCommitStatus::Overwritten) | None => Err(uncertain()),
                    Some(status) => Ok(status),
                }
            }
            GiteaError::Status(status) if status.is_client_error() || status.is_redirection() => {
                Err(failed(fault))
            }
            GiteaError::Unreachable(_) | GiteaError::NoBranch => Err(failed(fault)),
            // Gitea may still be at work, so not seeing the commit proves nothing.
            GiteaError::Status(_) | GiteaError::Lost(_) => {
                timeout(SEARCH_WAIT, self.await_made(changes)).await.map_err(|_| uncertain())?;
                Ok(GitCommitStatus::Made)
            }
        }
    }

    async fn await_made(&self, changes: &[&NoteChange]) {
        while self.status_of(changes).await != Some(GitCommitStatus::Made) {
            sleep(SEARCH_PAUSE).await;
        }
    }

    async fn status_of(&self, changes: &[&NoteChange]) -> Option<GitCommitStatus> {
        self.current().await.ok().map(|tree| commit::status_of(changes, &tree))
    }
}

fn failed(fault: impl std::fmt::Display) -> NoteWriteError {
    NoteWriteError::Failed(Unavailable::new(fault))
}
