//! The brain as the pipeline sees it.

use std::slice;

use async_trait::async_trait;

use super::brain::Brain;
use super::error::BrainError;
use super::read::NoteReading;
use super::request::{BrainRequest, caller_up_to};
use super::vanished_folders::warning_of;
use crate::domain::access::{FlowPolicy, MarkKind};
use crate::domain::decision::Permit;
use crate::domain::notes::write::NoteWrite;
use crate::domain::notes::{DEFAULT_FOLDER, ShownNote};
use crate::domain::primitives::Invalid;
use crate::domain::tools::{Action, PredictedEffects, ToolExecutionResult};
use crate::ports::store::CommittedPermit;
use crate::ports::tools::{CallContext, ChangePreview, ToolSource};

impl Brain {
    pub(super) async fn execute(&self, permit: &Permit) -> Result<ToolExecutionResult, BrainError> {
        let action = permit.action();
        let (mut request, caller) = (BrainRequest::of(action)?, caller_up_to(action)?);
        let slot = match &request {
            BrainRequest::Write(NoteWrite::Capture(_)) => None,
            _ => Some(self.work_limiter.take(&caller).await?),
        };
        self.resolve_unicode_form(&caller, request.subject()).await?;
        let (subject, flow) = (request.subject().cloned(), &action.tool.policy.flow);
        let reading = async |reading: Result<_, _>| self.hand_over(reading?, flow).await;
        let done = match request {
            BrainRequest::Write(write) => {
                drop(slot);
                self.write(permit, write).await
            }
            BrainRequest::List(list) => reading(self.list(&caller, list).await).await,
            BrainRequest::Links(links) => reading(self.links(&caller, links).await).await,
            BrainRequest::Revisions(asked) => reading(self.revisions(&caller, asked).await).await,
            BrainRequest::Query(query) => {
                reading(self.query(&caller, action.caller.clearance(), query).await).await
            }
            BrainRequest::Read(read) => reading(self.read(&caller, read).await).await,
        };
        match (done, subject) {
            // That a heading or a passage is not in a note tells of that note too.
            (Err(denied @ BrainError::Denied(_)), Some(path)) if !flow.is_off() => {
                let found = self.backends.fetch(slice::from_ref(&path)).await?.pop().flatten();
                let visible =
                    found.map(|(found, _)| found.note).filter(|it| it.is_visible_to(&caller));
                let shown = visible.map(|note| ShownNote::without_text(path, note.classification));
                Ok(self.explain(denied).handing(ShownNote::hand_over(shown.as_slice(), &[])))
            }
            (done, _) => done,
        }
    }

    async fn hand_over(
        &self,
        NoteReading { result, shown }: NoteReading,
        flow: &FlowPolicy,
    ) -> Result<ToolExecutionResult, BrainError> {
        let revisions = shown.iter().filter_map(|note| note.revision);
        let revisions = Vec::from_iter(revisions.filter(|_| flow.tracks(MarkKind::Untrusted)));
        let handed =
            ShownNote::hand_over(&shown, &self.backends.archive.untrusted(&revisions).await?);
        let touched = shown.into_iter().map(|note| (note.path, note.classification));
        Ok(ToolExecutionResult::ok(result).touching(touched.collect()).handing(handed))
    }

    pub(super) fn explain(&self, failure: BrainError) -> ToolExecutionResult {
        let tenant = &self.backends.tenant;
        match failure {
            BrainError::Denied(_) => ToolExecutionResult::failed(failure.to_string()),
            BrainError::Conflict
            | BrainError::NotAsApproved
            | BrainError::NotAsDecided
            | BrainError::Overloaded => ToolExecutionResult::not_run(failure.to_string()),
            BrainError::Unavailable(cause) => {
                tracing::warn!(%tenant, %cause, "the brain is unavailable");
                ToolExecutionResult::not_run(
                    "the notes are unavailable, and nothing was changed; try again shortly, \
                     and tell the user if it lasts",
                )
            }
            BrainError::NotWritten(cause) => {
                tracing::warn!(%tenant, %cause, "a note could not be written");
                ToolExecutionResult::not_run(
                    "the note could not be written there, and nothing was changed; try again \
                     shortly or in another folder, and tell the user if it lasts",
                )
            }
            BrainError::Uncertain(cause) => {
                tracing::error!(%tenant, %cause, "a note may or may not have been written");
                ToolExecutionResult::unknown("The write was not confirmed")
            }
        }
    }
}

#[async_trait]
impl ToolSource for Brain {
    async fn predict_effects(&self, action: &Action) -> Result<PredictedEffects, Invalid> {
        match BrainRequest::of(action)? {
            BrainRequest::Write(write) => self.predict_write(action, write).await,
            mut read => {
                let folders = &action.caller.connection().folders;
                let leaves_folders = read.subject().is_some_and(|path| !folders.may_read(path));
                Ok(PredictedEffects { leaves_folders, ..PredictedEffects::default() })
            }
        }
    }

    async fn preview(&self, action: &Action) -> ChangePreview {
        let Ok(BrainRequest::Write(write)) = BrainRequest::of(action) else {
            return ChangePreview::default();
        };
        self.preview_write(action, write).await.unwrap_or_else(|error| match error {
            BrainError::Denied(why) => ChangePreview::warning(format!("it would fail now: {why}")),
            _ => ChangePreview::unavailable(),
        })
    }

    fn implied_arguments(&self, action: &Action) -> Vec<(&'static str, String)> {
        let label = self.backends.configured.default_classification.to_string();
        match action.tool.name.as_str() {
            "capture" => vec![("classification", label), ("folder", DEFAULT_FOLDER.to_owned())],
            _ => vec![("classification", label)],
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.backends
            .guard
            .vanished()
            .iter()
            .map(warning_of)
            .chain(self.search_warnings())
            .collect()
    }

    async fn run(&self, committed: CommittedPermit, _: &CallContext) -> ToolExecutionResult {
        self.execute(committed.permit()).await.unwrap_or_else(|failure| self.explain(failure))
    }
}
