//! Running the models in the background, and telling the owner how they fare.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tokio::time::{Instant, sleep, timeout};

use super::brain::{Brain, ModelFault};
use super::vector_indexer::VectorIndexer;
use crate::ports::{Result, Unavailable};

const BACK_OFF: ExponentialBuilder =
    ExponentialBuilder::new().with_max_delay(Duration::from_secs(30)).without_max_times();
/// Until then, a vector outlives its passage, so an edit that is undone embeds nothing.
const DROP_UNUSED_EVERY: Duration = Duration::from_secs(3600);
/// A run of edits shares one round.
const LEAST_PAUSE: Duration = Duration::from_millis(200);

impl Brain {
    /// Keeps the vectors current until this future is dropped.
    pub(super) async fn follow_with_vectors(&self) {
        let Some(vectors) = &self.vectors else { return };
        let mut next_drop = Instant::now();
        loop {
            let is_due = self.indexer.has_caught_up() && next_drop <= Instant::now();
            if is_due {
                next_drop = Instant::now() + DROP_UNUSED_EVERY;
            }
            self.until_done(&self.embedder_fault, || self.embed_round(vectors, is_due)).await;
            sleep(LEAST_PAUSE).await;
            timeout(DROP_UNUSED_EVERY, self.backends.index_changed.notified()).await.ok();
        }
    }

    pub(super) async fn prepare_reranker(&self) {
        if let Some(reranker) = &self.backends.reranker {
            self.until_done(&self.reranker_fault, || reranker.prepare()).await;
        }
    }

    async fn embed_round(&self, vectors: &VectorIndexer, drops_unused: bool) -> Result<()> {
        vectors.catch_up(|_| *self.embedder_fault.lock() = None).await?;
        if drops_unused { vectors.drop_unused().await } else { vectors.forget_replaced().await }
    }

    async fn until_done<F: Future<Output = Result<()>>>(
        &self,
        fault: &ModelFault,
        work: impl FnMut() -> F,
    ) {
        let report = |cause: &Unavailable, _| {
            if fault.lock().replace(cause.clone()).is_none_or(|last| last.0 != cause.0) {
                tracing::warn!(tenant = %self.backends.tenant, %cause, "search goes on without a model, which will be tried again");
            }
        };
        work.retry(BACK_OFF).notify(report).await.ok();
        *fault.lock() = None;
    }

    /// For the owner, as they count every note.
    pub(super) fn search_warnings(&self) -> Vec<String> {
        let of_a_query = self.query_fault.lock().clone().map(|(cause, _)| cause);
        let faults = [
            ("Search by meaning", self.embedder_fault.lock().clone().or(of_a_query)),
            ("Reranking", self.reranker_fault.lock().clone()),
        ];
        let faults = faults.into_iter().filter_map(|(what, fault)| {
            Some(format!("{what} is held up, as {}. Search by words goes on.", fault?))
        });
        let progress = self.vectors.as_ref().and_then(|vectors| {
            let table = vectors.table.read();
            let (waiting, all) = (table.waiting().len(), table.count_notes());
            (waiting > 0).then(|| {
                format!(
                    "Search by meaning is catching up: {} of {all} notes are done.",
                    all - waiting
                )
            })
        });
        faults.chain(progress).collect()
    }

    /// Loads each model and tries it. False if there is none.
    pub async fn try_models(&self) -> Result<bool> {
        if let Some(vectors) = &self.vectors {
            vectors.own.embedder.prepare().await?;
            vectors.own.embedder.embed_query("Doorward").await?;
        }
        if let Some(reranker) = &self.backends.reranker {
            reranker.prepare().await?;
        }
        Ok(self.vectors.is_some() || self.backends.reranker.is_some())
    }

    /// Embeds what the index has and the vectors lack. `progress` is told how many notes still wait.
    pub async fn embed_all(&self, progress: impl Fn(usize)) -> Result<()> {
        let Some(vectors) = &self.vectors else { return Ok(()) };
        vectors.catch_up(progress).await?;
        vectors.drop_unused().await
    }
}
