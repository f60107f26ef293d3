//! The brain as the pipeline sees it.

use async_trait::async_trait;
use serde_json::json;

use super::brain::Brain;
use super::error::BrainError;
use super::read::{NoteReading, ReadArguments};
use super::request::{BrainRequest, caller_up_to, needs_exact_paths};
use super::vanished_folders::warning_of;
use crate::domain::access::{FlowPolicy, MarkKind};
use crate::domain::decision::Permit;
use crate::domain::identity::Caller;
use crate::domain::notes::write::{NoteWrite, OpenDailyNote, WriteDenial};
use crate::domain::notes::{DEFAULT_FOLDER, ShownNote};
use crate::domain::primitives::{Invalid, NotePath};
use crate::domain::tools::{Action, PredictedEffects, ToolExecutionResult, ToolOutput};
use crate::ports::store::CommittedPermit;
use crate::ports::tools::{CallContext, ChangePreview, ToolSource};

impl Brain {
    pub(super) async fn execute(&self, permit: &Permit) -> Result<ToolExecutionResult, BrainError> {
        let action = permit.action();
        let (caller, flow) = (caller_up_to(action)?, &action.tool.policy.flow);
        let slot = match action.tool.name.as_str() {
            "capture" => None,
            _ => Some(self.work_limiter.take(&caller).await?),
        };
        let mut request = self.request_of(action).await?;
        self.resolve_unicode_form(&caller, request.subject()).await?;
        let (subject, by_name) = (request.subject().cloned(), !needs_exact_paths(action));
        let reading = match request {
            BrainRequest::Write(write) => {
                drop(slot);
                return self.write_and_answer(permit, write).await;
            }
            BrainRequest::List(list) => self.list(&caller, list).await,
            BrainRequest::Links(links) => self.links(&caller, links).await,
            BrainRequest::Revisions(asked) => self.revisions(&caller, asked).await,
            BrainRequest::Query(query) => {
                self.query(&caller, action.caller.clearance(), query).await
            }
            BrainRequest::Read(read) => self.read(&caller, read, by_name).await,
            BrainRequest::ReadMany(many) => self.read_many(&caller, many, by_name).await,
            BrainRequest::Outline(asked) => self.outline(&caller, asked, by_name).await,
            BrainRequest::Tasks(asked) => self.tasks(&caller, asked).await,
            BrainRequest::Attachment(asked) => match self.attachment(&caller, asked, by_name).await
            {
                Ok((NoteReading { result, shown }, Some(file))) => {
                    let done = ToolExecutionResult::ok(json!({}));
                    let output = ToolOutput::WithContent(result, file);
                    return self
                        .hand_over(ToolExecutionResult { output, ..done }, shown, flow)
                        .await;
                }
                other => other.map(|(reading, _)| reading),
            },
        };
        match reading {
            Ok(NoteReading { result, shown }) => {
                self.hand_over(ToolExecutionResult::ok(result), shown, flow).await
            }
            Err(BrainError::WithChoices(why, shown)) => {
                self.hand_over(ToolExecutionResult::failed(why.0), shown, flow).await
            }
            Err(failure) => self.fail_about(action, &caller, failure, subject.as_slice()).await,
        }
    }

    async fn write_and_answer(
        &self,
        permit: &Permit,
        mut write: NoteWrite,
    ) -> Result<ToolExecutionResult, BrainError> {
        let action @ Action { caller, tool, .. } = permit.action();
        let (mut about, lists_headings) =
            (Vec::from_iter(write.subject().cloned()), write.names_a_section());
        let daily = match &write {
            NoteWrite::Daily(OpenDailyNote { day, section, .. }) => {
                about.extend(day.template.clone());
                Some(ReadArguments::at(day.path.clone(), section.clone()))
            }
            _ => None,
        };
        match (self.write(permit, write).await, daily) {
            (Ok(written), Some(daily)) => {
                let read = async {
                    let NoteReading { result, shown } = self.read(caller, daily, false).await?;
                    self.hand_over(ToolExecutionResult::ok(result), shown, &tool.policy.flow).await
                };
                // The write has happened, whatever becomes of the read.
                Ok(read.await.unwrap_or(written))
            }
            (Ok(written), None) => Ok(written),
            (Err(denied @ BrainError::Denied(WriteDenial::DoesNotApply(_))), _)
                if lists_headings =>
            {
                let shown = self.visible_among(caller, &about).await?;
                self.hand_over(self.explain(denied), shown, &tool.policy.flow).await
            }
            (Err(failure), _) => self.fail_about(action, caller, failure, &about).await,
        }
    }

    /// That a passage or a revision is not in a note tells of that note too.
    async fn fail_about(
        &self,
        action: &Action,
        caller: &Caller,
        failure: BrainError,
        paths: &[NotePath],
    ) -> Result<ToolExecutionResult, BrainError> {
        if action.tool.policy.flow.is_off() || !matches!(failure, BrainError::Denied(_)) {
            return Err(failure);
        }
        let shown = self.visible_among(caller, paths).await?;
        Ok(self.explain(failure).handing(ShownNote::hand_over(&shown, &[])))
    }

    async fn visible_among(
        &self,
        caller: &Caller,
        paths: &[NotePath],
    ) -> Result<Vec<ShownNote>, BrainError> {
        let found = self.backends.fetch(paths).await?.into_iter().flatten();
        let visible = found.filter(|(it, _)| it.note.is_visible_to(caller));
        Ok(visible.map(|(it, _)| ShownNote::of(&it.note)).collect())
    }

    async fn hand_over(
        &self,
        execution: ToolExecutionResult,
        shown: Vec<ShownNote>,
        flow: &FlowPolicy,
    ) -> Result<ToolExecutionResult, BrainError> {
        let revisions = shown.iter().filter_map(|note| note.revision);
        let revisions = Vec::from_iter(revisions.filter(|_| flow.tracks(MarkKind::Untrusted)));
        let handed =
            ShownNote::hand_over(&shown, &self.backends.archive.untrusted(&revisions).await?);
        let touched = shown.into_iter().map(|note| (note.path, note.classification));
        Ok(execution.touching(touched.collect()).handing(handed))
    }

    pub(super) fn explain(&self, failure: BrainError) -> ToolExecutionResult {
        let tenant = &self.backends.tenant;
        match failure {
            BrainError::Denied(_) | BrainError::WithChoices(..) => {
                ToolExecutionResult::failed(failure.to_string())
            }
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
        match self.request_of(action).await {
            Err(BrainError::Denied(denial)) => denial.effects(),
            Err(_) => Ok(PredictedEffects::default()),
            Ok(BrainRequest::Write(write)) => self.predict_write(action, write).await,
            Ok(mut read) => {
                let folders = &action.caller.connection().folders;
                let leaves_folders = read.subject().is_some_and(|path| !folders.may_read(path));
                Ok(PredictedEffects { leaves_folders, ..PredictedEffects::default() })
            }
        }
    }

    async fn preview(&self, action: &Action) -> ChangePreview {
        let Ok(BrainRequest::Write(write)) = self.request_of(action).await else {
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
