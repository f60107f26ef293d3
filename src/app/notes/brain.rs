use std::sync::Arc;

use super::backends::BrainBackends;
use super::error::BrainError;
use super::finder::NoteFinder;
use super::indexer::Indexer;
use super::known_paths::KnownPathCache;
use super::summary_cache::SummaryCache;
use super::vector_indexer::VectorIndexer;
use super::write::{NoteWriteTransaction, NoteWriter};
use crate::app::tenants::WorkLimiter;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Invalid, NotePath};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::{Tool, ToolSourceId};
use crate::ports::Unavailable;

/// Why the last attempt to use a model failed.
pub(super) type ModelFault = parking_lot::Mutex<Option<Unavailable>>;

/// One tenant's notes, as agents use them.
pub struct Brain {
    pub(super) backends: Arc<BrainBackends>,
    pub(super) indexer: Arc<Indexer>,
    pub(super) summaries: SummaryCache,
    pub(super) known_paths: KnownPathCache,
    pub(super) vectors: Option<Arc<VectorIndexer>>,
    pub(super) embedder_fault: ModelFault,
    pub(super) reranker_fault: ModelFault,
    /// Why the last query was not embedded, and until when no other is tried.
    pub(super) query_fault: parking_lot::Mutex<Option<(Unavailable, tokio::time::Instant)>>,
    pub(super) writer: NoteWriter,
    /// For all that reads notes, but for the writer, which is one task.
    pub(super) work_limiter: WorkLimiter,
}

impl Brain {
    pub fn new(backends: BrainBackends) -> Arc<Self> {
        let backends = Arc::new(backends);
        let indexer = Arc::new(Indexer::new(backends.clone()));
        let writer = NoteWriter::new(backends.clone(), indexer.clone());
        let (embedder_fault, reranker_fault, query_fault, work_limiter) = Default::default();
        let vectors = VectorIndexer::new(&backends);
        Arc::new(Self {
            writer,
            backends,
            indexer,
            summaries: SummaryCache::default(),
            known_paths: KnownPathCache::default(),
            vectors,
            embedder_fault,
            reranker_fault,
            query_fault,
            work_limiter,
        })
    }

    pub fn tools(policy: &Policy, has_attachments: bool) -> Result<Vec<Tool>, Invalid> {
        let mut tools = Tool::built_in(&ToolSourceId::Brain, include_str!("tools.json"), policy)?;
        tools.retain(|tool| has_attachments || tool.name != "brain_attachment");
        Ok(tools)
    }

    /// Keeps the index current until this future is dropped.
    pub async fn follow(self: Arc<Self>) {
        tokio::join!(self.indexer.follow(), self.follow_with_vectors(), self.prepare_reranker());
    }

    /// macOS may name a file with its accents apart from their letters, which no model reproduces.
    pub(super) async fn resolve_unicode_form(
        &self,
        caller: &Caller,
        path: Option<&mut NotePath>,
    ) -> Result<(), Unavailable> {
        let Some(path) = path.filter(|path| path.has_other_forms()) else { return Ok(()) };
        let mut transaction = self.transaction();
        transaction.open(std::slice::from_ref(path)).await?;
        if transaction.working_set.visible(caller, path).is_none() {
            transaction.open_spellings(std::slice::from_ref(path)).await?;
            *path = transaction.working_set.form_of(caller, &self.backends.policy(), path);
        }
        Ok(())
    }

    pub(super) fn transaction(&self) -> NoteWriteTransaction {
        NoteWriteTransaction::new(&self.backends, &self.indexer)
    }

    pub(super) async fn finder(&self, caller: &Arc<Caller>) -> Result<NoteFinder, BrainError> {
        NoteFinder::new(&self.backends, &self.indexer, caller).await
    }
}
