//! Steps 11 and 12: commit the intent, run the tool, commit the outcome.

use std::borrow::Cow;
use std::mem;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{JoinHandle, coop::unconstrained};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::call_telemetry;
use super::commit_outcome::UncommittedOutcome;
use super::relay::GovernedRelay;
use crate::app::calls::guardian::GuardianTools;
use crate::app::calls::held::HeldCallTools;
use crate::app::identity::AgentAuthenticator;
use crate::app::tenants::Tenant;
use crate::domain::access::HandedData;
use crate::domain::approvals::{
    Approval, CallContinuation, HeldCall, approved_params, without_free_text,
};
use crate::domain::decision::Permit;
use crate::domain::ledger::{CallEntryFields, CallMetadata, Event, NoteRef};
use crate::domain::primitives::{CallId, Time};
use crate::domain::tools::{
    Action, Outcome, Refusal, ToolExecutionResult, ToolOutput, ToolSourceId,
};
use crate::ports::Unavailable;
use crate::ports::external::Clock;
use crate::ports::inbound::CallResult;
use crate::ports::store::{CallCommit, CallStateChange, Commit, CommitError, CommittedPermit};
use crate::ports::tools::{CallContext, InputRelay, ToolSource};
use crate::runtime::at_low_priority;

/// How long a caller waits for an outcome that could not be recorded at the first attempt.
const RETRY_WAIT: Duration = Duration::from_secs(5);
const CLOCK_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// From this many bytes on, a result is searched for secrets off the async workers.
const LARGE_RESULT: usize = 64 << 10;

pub struct ToolRun<'a> {
    pub tenant: &'a Tenant,
    pub authenticator: &'a Arc<AgentAuthenticator>,
    pub context: &'a CallContext,
    pub cut_off: &'a CancellationToken,
    pub tasks: &'a TaskTracker,
    pub continuation: Option<&'a CallContinuation>,
    /// What else the intent's commit changes.
    pub also: CallCommit,
    /// What makes the approval or the proposal usable again, if the call turns out not to run.
    pub undo: Vec<CallStateChange>,
    /// The arguments, if a further round would not bring them again.
    pub kept: Option<HeldCall>,
}

impl ToolRun<'_> {
    /// With the result comes the notice of any new marks. An error means that nothing ran.
    pub async fn once(
        mut self,
        permit: Permit,
        metadata: CallMetadata,
    ) -> Result<(CallResult, Option<String>), CommitError> {
        let (stores, name) = (&self.tenant.stores, &self.tenant.settings.name);
        let (action, spent) = (permit.action().clone(), permit.spends().cloned());
        let tool = &action.tool;
        let source: &dyn ToolSource = match tool.source {
            ToolSourceId::Held => &HeldCallTools(self.tenant),
            ToolSourceId::Guardian => &GuardianTools(self.tenant),
            _ => self
                .tenant
                .source(tool)
                .ok_or_else(|| Unavailable(format!("`{}` has no source", tool.name)))?,
        };
        let now = stores.clock.now();
        let (subject, deadline) =
            (CallEntryFields::of(metadata.call, permit.action()), now.plus(tool.timeout));
        let also = mem::replace(&mut self.also, Commit::empty(name));
        let committed =
            CommittedPermit::commit(&stores.journal, permit, metadata, &stores.key, also, now);
        let committed = match committed.await {
            Err(doubt @ CommitError::Unavailable(_)) if !self.undo.is_empty() => {
                let outcome = self.outcome(subject, deadline, &ToolExecutionResult::not_run(""));
                self.spawn(outcome.commit_if_intent_lands(stores.clone()));
                return Err(doubt);
            }
            committed => committed?,
        };

        // From here on nothing is tried again, and whatever the tool does, the call gets an outcome.
        let context = self.context_for(committed.permit(), metadata.call);
        let (span, planned) =
            (call_telemetry::tool_span(committed.action()), committed.permit().notes().to_vec());
        let running = async {
            match stores.clock.now() < deadline {
                true => source.run(committed, &context).await,
                false => ToolExecutionResult::not_run(
                    "Recording the call took its whole timeout, so it did not run.",
                ),
            }
        };
        let mut execution = tokio::select! {
            biased;
            () = self.cut_off.cancelled() => {
                ToolExecutionResult::unknown("The server stopped before the tool answered")
            }
            ended = AssertUnwindSafe(running).catch_unwind().instrument(span.clone()) => {
                ended.unwrap_or_else(|_| ToolExecutionResult::unknown("The tool failed unexpectedly"))
            }
            // A tool that always has more to read uses up the task's budget, which a timer needs too.
            () = unconstrained(sleep_until(&*stores.clock, deadline)) => {
                let timeout = humantime::format_duration(tool.timeout);
                ToolExecutionResult::unknown(&format!(
                    "The tool did not answer within its timeout of {timeout}"
                ))
            }
        };
        if execution.outcome == Outcome::Unknown {
            execution.notes = planned;
        }
        call_telemetry::tool_ended(span, execution.outcome);
        let execution = Self::screened(execution, &action).await;
        self.tenant.remember_links(&action, execution.output.linked_resources());
        let mut outcome = self.outcome(subject, deadline, &execution);
        let notice = self.add_marks(&mut outcome, &action, execution.handed);
        Ok((self.finish(outcome, execution.output, spent).await, notice))
    }

    /// What travels beside the arguments, as far as the permit lets it.
    fn context_for(&self, permit: &Permit, call: CallId) -> Cow<'_, CallContext> {
        let (mut context, Action { tool, answers, .. }) =
            (Cow::Borrowed(self.context), permit.action());
        if permit.spends().is_some() || permit.standing().is_some() {
            let approved = approved_params(&context.params, self.continuation);
            context.to_mut().params = match permit.flow().is_empty() && answers.is_none() {
                true => approved,
                false => without_free_text(approved, answers.as_deref()),
            };
        }
        if let (Some(secrets), Some(sender)) = (&tool.policy.secrets, &self.context.notifications) {
            context.to_mut().notifications = Some(sender.redacting(secrets.clone()));
        }
        if let Some(client) = self.context.relay.clone() {
            let relay = GovernedRelay {
                client,
                call,
                action: permit.action().clone(),
                was_held: !permit.flow().is_empty(),
                stores: self.tenant.stores.clone(),
                authenticator: self.authenticator.clone(),
                asked: Default::default(),
            };
            let context = context.to_mut();
            context.relay = (!relay.kinds().is_empty()).then(|| Arc::new(relay) as _);
            tool.exposure.relay.inspect(|allowed| allowed.narrow_declared(&mut context.params));
        }
        context
    }

    async fn screened(execution: ToolExecutionResult, action: &Action) -> ToolExecutionResult {
        if action.tool.policy.secrets.is_none() || execution.output.relayed_bytes() < LARGE_RESULT {
            return execution.screened_for(action);
        }
        let action = action.clone();
        let screened = at_low_priority(move || execution.screened_for(&action)).await;
        screened.unwrap_or_else(|_| ToolExecutionResult::unknown("The result could not be checked"))
    }

    /// Returns what the caller is to be told of those that are new to it.
    fn add_marks(
        &self,
        outcome: &mut UncommittedOutcome,
        Action { caller, tool, .. }: &Action,
        mut handed: HandedData,
    ) -> Option<String> {
        handed.extend(tool.hands_over());
        let (marks, cause) = (self.tenant.marks_for(handed), (Some(outcome.call), &*tool.name));
        outcome.marks = marks.iter().map(|it| self.tenant.mark_commit(caller, it, cause)).collect();
        let new = caller.marks().lacking(marks);
        outcome.marked_at = (new.is_empty() && !outcome.marks.is_empty()).then(|| caller.version());
        // `memory` counts from the end of a call, however long that ran.
        let flow = &tool.policy.flow;
        let lapse_at = flow.lapse_after(self.tenant.stores.clock.now());
        if !new.is_empty() || self.tenant.renewal(caller).is_some() {
            outcome
                .commit
                .changes
                .push(CallStateChange::RenewMarks(caller.connection().id, lapse_at));
        }
        flow.notice(&new)
    }

    fn outcome(
        &mut self,
        subject: CallEntryFields,
        deadline: Time,
        execution: &ToolExecutionResult,
    ) -> UncommittedOutcome {
        let ToolExecutionResult { outcome, not_run, .. } = *execution;
        let name = &self.tenant.settings.name;
        let notes = NoteRef::all(&self.tenant.stores.key, name, &execution.notes);
        let events = Event::ending(&subject, outcome, notes, not_run);
        let (commit, undo) = (Commit { events, ..Commit::empty(name) }, mem::take(&mut self.undo));
        UncommittedOutcome {
            call: subject.call,
            outcome,
            deadline,
            commit,
            undo: if not_run { undo } else { Vec::new() },
            marks: Vec::new(),
            marked_at: None,
        }
    }

    /// No result leaves before its outcome is durable.
    async fn finish(
        mut self,
        mut outcome: UncommittedOutcome,
        mut output: ToolOutput,
        spent: Option<Approval>,
    ) -> CallResult {
        let stores = &self.tenant.stores;
        if let (Some(approval), ToolOutput::Relayed(result)) = (spent, &mut output)
            && let Some(continuation) = CallContinuation::issue(result, &approval)
        {
            let until = stores.clock.now().plus(self.tenant.settings.approvals.ttl);
            let continuing = approval.continuing(continuation, self.kept.take(), until);
            outcome.commit.changes.push(CallStateChange::Approval(Box::new(continuing)));
        }
        let is_recorded = match outcome.commit(stores).await {
            Ok(()) => true,
            Err(CommitError::Conflict(_)) => false,
            Err(CommitError::Unavailable(_)) => {
                let retrying = self.spawn(outcome.retry(stores.clone()));
                matches!(timeout(RETRY_WAIT, retrying).await, Ok(Ok(Some(true))))
            }
        };
        if is_recorded {
            CallResult::Ran(output)
        } else {
            CallResult::Refused(Refusal::outcome_unrecorded())
        }
    }

    fn spawn(&self, work: impl Future<Output = bool> + Send + 'static) -> JoinHandle<Option<bool>> {
        self.tasks.spawn(self.cut_off.clone().run_until_cancelled_owned(work))
    }
}

/// By the ledger's clock, which recovery goes by too. A timer alone stops while a laptop sleeps.
async fn sleep_until(clock: &dyn Clock, deadline: Time) {
    while clock.now() < deadline {
        tokio::time::sleep(clock.now().until(deadline).min(CLOCK_CHECK_INTERVAL)).await;
    }
}
