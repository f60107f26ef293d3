//! A search's use of the models. Whatever fails here, the search goes on by words, and says so.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout};

use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::domain::access::Classification;
use crate::domain::notes::search::{IndexedNoteId, MeaningMatch, SearchHit, Vector, may_embed};
use crate::ports::{Result, Unavailable};

const MODEL_TIMEOUT: Duration = Duration::from_secs(5);
/// So that not every search waits for a model that hangs.
const PAUSE_AFTER_TIMEOUT: Duration = Duration::from_secs(15);
const RERANKED_HITS: usize = 12;

const NO_MODEL: &str = "This was a search by words alone, as no model is configured.";
const NOT_CLEARED: &str = "This was a search by words alone, as the model's zone is not cleared for what this query may hold.";
const MODEL_FAILED: &str =
    "This was a search by words alone, as the model is unavailable; tell the user if it lasts.";
const NOT_RERANKED: &str = "The results were not reranked, as that model is unavailable.";

impl Brain {
    /// A query can hold anything that its caller is cleared for. The error is what to tell the caller.
    pub(super) async fn embed_query(
        &self,
        query: &str,
        clearance: Classification,
    ) -> Result<Vector, &'static str> {
        let own = &self.vectors.as_ref().ok_or(NO_MODEL)?.own;
        if !may_embed(
            own.clearance,
            (query, clearance),
            self.backends.configured.secrets.as_deref(),
        ) {
            return Err(NOT_CLEARED);
        }
        if self.query_fault.lock().as_ref().is_some_and(|(_, until)| Instant::now() < *until) {
            return Err(MODEL_FAILED);
        }
        let (cause, pause) = match timeout(MODEL_TIMEOUT, own.embedder.embed_query(query)).await {
            Ok(Ok(vector)) => {
                *self.query_fault.lock() = None;
                return Ok(vector);
            }
            Ok(Err(cause)) => (cause, Duration::ZERO),
            Err(_) => {
                (Unavailable::new("the model did not answer a query in time"), PAUSE_AFTER_TIMEOUT)
            }
        };
        if self.query_fault.lock().replace((cause.clone(), Instant::now() + pause)).is_none() {
            tracing::warn!(tenant = %self.backends.tenant, %cause, "a search went by words alone");
        }
        Err(MODEL_FAILED)
    }

    /// With how many of `members` are yet to be embedded.
    pub(super) async fn find_by_meaning(
        &self,
        query: Option<Vector>,
        members: &Arc<[IndexedNoteId]>,
    ) -> Result<(Vec<(IndexedNoteId, MeaningMatch)>, usize)> {
        let Some(vectors) = self.vectors.clone() else { return Ok((Vec::new(), 0)) };
        if members.last().is_some_and(|last| *last > vectors.table.read().latest) {
            // What does not load in time counts as pending.
            timeout(MODEL_TIMEOUT, vectors.load()).await.ok();
            self.backends.index_changed.notify_one();
        }
        let members = members.clone();
        off_runtime(move || {
            let table = vectors.table.read();
            (
                query.map_or(Vec::new(), |query| table.matches(&members, &query)),
                table.count_pending(&members),
            )
        })
        .await
    }

    /// Returns what to tell the caller if that failed.
    pub(super) async fn rerank(&self, query: &str, hits: &mut [SearchHit]) -> Option<&'static str> {
        let reranker = self.backends.reranker.as_ref().filter(|_| !hits.is_empty())?;
        let (best, _) = hits.split_at_mut(hits.len().min(RERANKED_HITS));
        let passages =
            best.iter().flat_map(|hit| &hit.passages).map(|it| it.in_context.clone()).collect();
        let Ok(Ok(scores)) = timeout(MODEL_TIMEOUT, reranker.scores(query, passages)).await else {
            return Some(NOT_RERANKED);
        };
        SearchHit::rerank(best, scores);
        None
    }
}
