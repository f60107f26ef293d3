//! Steps 11 and 12: commit the intent, run the tool, commit the outcome.

use std::{mem, panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use tokio::{task::JoinHandle, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use super::{observe, outcome::PendingOutcome};
use crate::{
    app::tenant::Tenant,
    domain::{
        approval::{Approval, HeldCall},
        decision::Permit,
        execution::{Execution, Outcome, Output},
        ledger::entry::{Attempt, Event, NoteMark, Subject},
        round::{Round, approved_params},
        time::Time,
        verdict::Refusal,
    },
    ports::{
        agent_gate::Answer,
        clock::Clock,
        exchange::Exchange,
        journal::{Change, Cleared, Commit, CommitError},
    },
};

/// How long a caller waits for an outcome that could not be recorded at the first attempt.
const RETRY_WAIT: Duration = Duration::from_secs(5);
const CLOCK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Run<'a> {
    pub tenant: &'a Tenant,
    pub exchange: &'a Exchange,
    pub cut_off: &'a CancellationToken,
    pub tasks: &'a TaskTracker,
    pub round: Option<&'a Round>,
    /// What else the intent's commit changes.
    pub also: Commit,
    /// What makes the approval or the proposal usable again, if the call turns out not to run.
    pub undo: Option<Change>,
    /// The arguments, if a further round would not bring them again.
    pub kept: Option<HeldCall>,
}

impl Run<'_> {
    /// An error means that nothing ran.
    pub async fn once(mut self, permit: Permit, attempt: Attempt) -> Result<Answer, CommitError> {
        let (records, name) = (&self.tenant.records, &self.tenant.parts.name);
        let (tool, spent) = (permit.action().tool.clone(), permit.spends().cloned());
        let (source, now) = (self.tenant.source(&tool)?, records.clock.now());
        let (subject, deadline) = (attempt.subject.clone(), now.plus(tool.timeout));
        let also = mem::replace(&mut self.also, Commit::empty(name));
        let committed =
            Cleared::commit(&*records.journal, permit, attempt, &records.key, also, now);
        let cleared = match committed.await {
            Err(doubt @ CommitError::Unavailable(_)) if self.undo.is_some() => {
                let outcome = self.outcome(subject, deadline, &Execution::not_run(""));
                self.spawn(outcome.commit_if_intent_lands(records.clone()));
                return Err(doubt);
            }
            committed => committed?,
        };

        // From here on nothing is tried again, and whatever the tool does, the call gets an outcome.
        let approved = spent.as_ref().map(|_| Exchange {
            params: approved_params(&self.exchange.params, self.round),
            ..self.exchange.clone()
        });
        let (span, planned) =
            (observe::tool_span(cleared.action()), cleared.permit().notes().to_vec());
        let running = async {
            match records.clock.now() < deadline {
                true => source.run(cleared, approved.as_ref().unwrap_or(self.exchange)).await,
                false => Execution::not_run(
                    "Recording the call took its whole timeout, so it did not run.",
                ),
            }
        };
        let mut execution = tokio::select! {
            biased;
            () = self.cut_off.cancelled() => {
                Execution::unknown("The server stopped before the tool answered")
            }
            ended = AssertUnwindSafe(running).catch_unwind().instrument(span.clone()) => {
                ended.unwrap_or_else(|_| Execution::unknown("The tool broke down"))
            }
            () = sleep_until(&*records.clock, deadline) => {
                let timeout = humantime::format_duration(tool.timeout);
                Execution::unknown(&format!(
                    "The tool did not answer within its timeout of {timeout}"
                ))
            }
        };
        if execution.outcome == Outcome::Unknown {
            execution.notes = planned;
        }
        observe::tool_ended(span, execution.outcome);
        let outcome = self.outcome(subject, deadline, &execution);
        Ok(self.finish(outcome, execution.output, spent).await)
    }

    fn outcome(
        &mut self,
        subject: Subject,
        deadline: Time,
        execution: &Execution,
    ) -> PendingOutcome {
        let Execution { outcome, not_run, .. } = *execution;
        let name = &self.tenant.parts.name;
        let notes = NoteMark::all(&self.tenant.records.key, name, &execution.notes);
        let events = Event::ending(&subject, outcome, notes, not_run);
        let (commit, undo) = (Commit { events, ..Commit::empty(name) }, self.undo.take());
        PendingOutcome {
            call: subject.call,
            outcome,
            deadline,
            commit,
            undo: undo.filter(|_| not_run),
        }
    }

    /// No result leaves before its outcome is durable.
    async fn finish(
        mut self,
        mut outcome: PendingOutcome,
        mut output: Output,
        spent: Option<Approval>,
    ) -> Answer {
        let records = &self.tenant.records;
        if let (Some(approval), Output::Relayed(result)) = (spent, &mut output)
            && let Some(round) = Round::invite(result, &approval)
        {
            let until = records.clock.now().plus(self.tenant.parts.approvals.ttl);
            let continuing = approval.continuing(round, self.kept.take(), until);
            outcome.commit.changes.push(Change::Approval(Box::new(continuing)));
        }
        let is_recorded = match outcome.commit(records).await {
            Ok(()) => true,
            Err(CommitError::Conflict) => false,
            Err(CommitError::Unavailable(_)) => {
                let retrying = self.spawn(outcome.retry(records.clone()));
                matches!(timeout(RETRY_WAIT, retrying).await, Ok(Ok(Some(true))))
            }
        };
        if is_recorded {
            Answer::Ran(output)
        } else {
            Answer::Refused(Refusal::outcome_unrecorded())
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
