//! The tools on the notes.

mod commit;
mod desk;
#[cfg(test)]
mod fakes;
mod finder;
mod folder_guard;
mod indexer;
mod links;
mod list;
mod mount_guard;
mod order;
mod query;
mod read;
mod request;
mod revisions;
mod survey;
#[cfg(test)]
mod tests;
mod write;
mod writer;

use std::sync::Arc;

use async_trait::async_trait;

pub use self::mount_guard::MountGuard;
use self::{
    desk::Desk, finder::Finder, folder_guard::FolderGuard, indexer::Indexer, request::Request,
    writer::Writer,
};
use crate::{
    app::turns::Turns,
    domain::{
        Invalid,
        action::{Action, Footprint},
        caller::Caller,
        decision::Permit,
        digest::DigestKey,
        execution::Execution,
        name::TenantName,
        note::{
            capture::DEFAULT_FOLDER,
            history::Current,
            path::NotePath,
            policy::NotePolicy,
            write::{Denial, Write},
        },
        policy::Policy,
        room::Crowded,
        tool::{Source, Tool},
    },
    ports::{
        Unavailable,
        clock::Clock,
        exchange::Exchange,
        journal::Cleared,
        lease::Leases,
        note_archive::NoteArchive,
        note_index::NoteIndex,
        note_store::{Stamp, Stored},
        tool_source::{Preview, ToolSource},
    },
    runtime::at_low_priority,
};

pub struct BrainParts {
    pub tenant: TenantName,
    /// Classify by [`Self::policy`], not by this.
    pub configured: NotePolicy,
    pub guard: FolderGuard,
    pub store: MountGuard,
    pub index: Arc<dyn NoteIndex>,
    pub leases: Arc<dyn Leases>,
    pub archive: Arc<dyn NoteArchive>,
    pub clock: Arc<dyn Clock>,
    pub key: DigestKey,
}

impl BrainParts {
    /// The note at each path, classified by its bytes, whoever may see it.
    async fn fetch(
        &self,
        paths: &[NotePath],
    ) -> Result<Vec<Option<(Current, Stamp)>>, Unavailable> {
        let (stored, policy) = self.read(paths).await?;
        let classify = move |(path, stored): (NotePath, Option<Stored>)| {
            let Stored { content, stamp, modified } = stored?;
            Some((Current { note: policy.classify(path, content), modified }, stamp))
        };
        let paths = paths.to_vec();
        off_runtime(move || paths.into_iter().zip(stored).map(classify).collect()).await
    }
}

/// One tenant's notes, as agents use them.
pub struct Brain {
    parts: Arc<BrainParts>,
    indexer: Arc<Indexer>,
    writer: Writer,
    /// For all that reads notes, but for the writer, which is one task.
    turns: Turns,
}

impl Brain {
    pub fn new(parts: BrainParts) -> Arc<Self> {
        let parts = Arc::new(parts);
        let indexer = Arc::new(Indexer::new(parts.clone()));
        let writer = Writer::new(parts.clone(), indexer.clone());
        Arc::new(Self { writer, parts, indexer, turns: Turns::default() })
    }

    pub fn tools(policy: &Policy) -> Result<Vec<Tool>, Invalid> {
        Tool::built_in(&Source::Brain, include_str!("tools.json"), policy)
    }

    /// Keeps the index current until this future is dropped.
    pub async fn follow(self: Arc<Self>) {
        self.indexer.follow().await;
    }

    async fn execute(&self, permit: &Permit) -> Result<Execution, Failure> {
        let action = permit.action();
        let mut request = Request::of(action)?;
        let turn = match &request {
            Request::Write(Write::Capture(_)) => None,
            _ => Some(self.turns.take(&action.caller).await?),
        };
        self.respell(&action.caller, request.subject()).await?;
        match request {
            Request::Write(write) => {
                drop(turn);
                self.write(permit, write).await
            }
            Request::List(list) => self.list(&action.caller, list).await,
            Request::Links(links) => self.links(&action.caller, links).await,
            Request::Revisions(asked) => self.revisions(&action.caller, asked).await,
            Request::Query(query) => self.query(&action.caller, query).await,
            Request::Read(read) => self.read(&action.caller, read).await,
        }
    }

    /// macOS may name a file with its accents apart from their letters, which no model reproduces.
    async fn respell(
        &self,
        caller: &Caller,
        path: Option<&mut NotePath>,
    ) -> Result<(), Unavailable> {
        let Some(path) = path.filter(|path| path.has_other_forms()) else { return Ok(()) };
        let mut desk = self.desk();
        desk.open(std::slice::from_ref(path)).await?;
        if desk.scene.visible(caller, path).is_none() {
            desk.open_spellings(path).await?;
            *path = desk.scene.form_of(caller, &self.parts.policy(), path);
        }
        Ok(())
    }

    fn desk(&self) -> Desk {
        Desk::new(&self.parts, &self.indexer)
    }

    async fn finder(&self, caller: &Arc<Caller>) -> Result<Finder, Failure> {
        Finder::new(&self.parts, &self.indexer, caller).await
    }

    fn explain(&self, failure: Failure) -> Execution {
        let tenant = &self.parts.tenant;
        match failure {
            Failure::Denied(_) => Execution::failed(failure.to_string()),
            Failure::Contested | Failure::NotAsApproved | Failure::Crowded => {
                Execution::not_run(failure.to_string())
            }
            Failure::Unavailable(cause) => {
                tracing::warn!(%tenant, %cause, "the brain is unavailable");
                Execution::not_run(
                    "the notes are unavailable, and nothing was changed; try again shortly, \
                     and tell the user if it lasts",
                )
            }
            Failure::NotWritten(cause) => {
                tracing::warn!(%tenant, %cause, "a note could not be written");
                Execution::not_run(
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
        match Request::of(action)? {
            Request::Write(write) => self.assess_write(action, write).await,
            mut read => {
                let folders = &action.caller.connection().folders;
                let leaves_folders = read.subject().is_some_and(|path| !folders.may_read(path));
                Ok(Footprint { leaves_folders, ..Footprint::default() })
            }
        }
    }

    async fn preview(&self, action: &Action) -> Preview {
        let Ok(Request::Write(write)) = Request::of(action) else { return Preview::default() };
        self.preview_write(action, write).await.unwrap_or_default()
    }

    fn implied_arguments(&self, action: &Action) -> Vec<(&'static str, String)> {
        let label = self.parts.configured.default_classification.to_string();
        match action.tool.name.as_str() {
            "capture" => vec![("classification", label), ("folder", DEFAULT_FOLDER.to_owned())],
            _ => vec![("classification", label)],
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.parts.guard.vanished().iter().map(ToString::to_string).collect()
    }

    async fn run(&self, cleared: Cleared, _: &Exchange) -> Execution {
        self.execute(cleared.permit()).await.unwrap_or_else(|failure| self.explain(failure))
    }
}

/// Why a tool gave no result. A backend's own words go to the log, never to the caller.
#[derive(Debug, Clone, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error(
        "the note keeps changing or its path is not free, and nothing was changed; \
         try again shortly, or at another path"
    )]
    Contested,
    #[error(
        "the notes have just changed, so this is no longer the change that a human approved, and \
         nothing was changed; repeat the call to ask again"
    )]
    NotAsApproved,
    #[error("too many calls on the notes are waiting, and nothing was changed; make fewer at once")]
    Crowded,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    NotWritten(Unavailable),
    #[error(transparent)]
    Uncertain(Unavailable),
}

impl From<Crowded> for Failure {
    fn from(_: Crowded) -> Self {
        Self::Crowded
    }
}

impl From<Invalid> for Failure {
    fn from(why: Invalid) -> Self {
        Self::Denied(why.into())
    }
}

/// Parsing a large note takes long enough to stall every other request on its thread.
async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Unavailable> {
    // A panic's message may quote a note.
    let done = at_low_priority(work).await;
    done.map_err(|_| Unavailable::new("a note could not be processed"))
}
