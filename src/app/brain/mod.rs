//! The tools on the notes.

mod capture;
#[cfg(test)]
mod fakes;
mod indexer;
mod query;
mod read;
mod survey;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::Arc;

use async_trait::async_trait;

use self::{indexer::Indexer, query::Query, read::Read, writer::Writer};
use crate::{
    domain::{
        Invalid,
        action::{Action, Footprint},
        execution::Execution,
        name::TenantName,
        note::{capture::Capture, policy::NotePolicy},
        policy::Policy,
        tool::{Source, Tool},
    },
    ports::{
        Unavailable, clock::Clock, exchange::Exchange, journal::Cleared, lease::Leases,
        note_index::NoteIndex, note_store::NoteStore, tool_source::ToolSource,
    },
};

pub struct BrainParts {
    pub tenant: TenantName,
    pub policy: NotePolicy,
    pub store: Arc<dyn NoteStore>,
    pub index: Arc<dyn NoteIndex>,
    pub leases: Arc<dyn Leases>,
    pub clock: Arc<dyn Clock>,
}

/// One tenant's notes, as agents use them.
pub struct Brain {
    parts: Arc<BrainParts>,
    indexer: Arc<Indexer>,
    writer: Writer,
}

impl Brain {
    pub fn new(parts: BrainParts) -> Arc<Self> {
        let parts = Arc::new(parts);
        let indexer = Arc::new(Indexer::new(parts.clone()));
        Arc::new(Self { writer: Writer::new(parts.clone(), indexer.clone()), parts, indexer })
    }

    pub fn tools(policy: &Policy) -> Result<Vec<Tool>, Invalid> {
        Tool::built_in(&Source::Brain, include_str!("tools.json"), policy)
    }

    /// Keeps the index current until this future is dropped.
    pub async fn follow(self: Arc<Self>) {
        self.indexer.follow().await;
    }

    async fn execute(&self, action: &Action) -> Result<Execution, Failure> {
        match Request::of(action)? {
            Request::Capture(capture) => self.capture(&action.caller, capture).await,
            Request::Query(query) => self.query(&action.caller, query).await,
            Request::Read(read) => self.read(&action.caller, read).await,
        }
    }

    fn explain(&self, failure: Failure) -> Execution {
        let tenant = &self.parts.tenant;
        match failure {
            Failure::Invalid(Invalid(why)) => Execution::failed(why),
            Failure::Unavailable(cause) => {
                tracing::warn!(%tenant, %cause, "the brain is unavailable");
                Execution::failed(
                    "the notes are unavailable, and nothing was changed; try again shortly, \
                     and tell the user if it lasts",
                )
            }
            Failure::NotWritten(cause) => {
                tracing::warn!(%tenant, %cause, "a note could not be written");
                Execution::failed(
                    "the note could not be written there, and nothing was changed; try again \
                     shortly or in another folder, and tell the user if it lasts",
                )
            }
            Failure::Uncertain(cause) => {
                tracing::error!(%tenant, %cause, "a note may or may not have been written");
                Execution::unknown("The write was not confirmed")
            }
        }
    }
}

#[async_trait]
impl ToolSource for Brain {
    async fn assess(&self, action: &Action) -> Result<Footprint, Invalid> {
        let writes = match Request::of(action)? {
            Request::Capture(capture) => {
                Some(self.draft(&action.caller, capture).await?.classification)
            }
            Request::Query(_) | Request::Read(_) => None,
        };
        Ok(Footprint { writes })
    }

    async fn run(&self, cleared: Cleared, _: &Exchange) -> Execution {
        self.execute(cleared.action()).await.unwrap_or_else(|failure| self.explain(failure))
    }
}

enum Request {
    Capture(Capture),
    Query(Query),
    Read(Read),
}

impl Request {
    fn of(action: &Action) -> Result<Self, Invalid> {
        match action.tool.name.as_str() {
            "capture" => action.arguments.parse().map(Self::Capture),
            "brain_query" => action.arguments.parse().map(Self::Query),
            "brain_read" => action.arguments.parse().map(Self::Read),
            _ => Err(Invalid::new("the brain has no such tool")),
        }
    }
}

/// Why a tool gave no result. A backend's own words go to the log, never to the caller.
#[derive(Debug, Clone, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    NotWritten(Unavailable),
    #[error(transparent)]
    Uncertain(Unavailable),
}

/// Parsing a large note takes long enough to stall every other request on its thread.
async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Unavailable> {
    // A panic's message may quote a note.
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| Unavailable::new("a note could not be processed"))
}
