//! Steps 11 and 12: commit the intent, run the tool, commit the outcome.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::observe;
use crate::{
    app::tenant::Tenant,
    domain::{
        approval::{Approval, HeldCall},
        decision::Permit,
        execution::{Execution, Output},
        ledger::entry::{Attempt, Event, NoteMark, Subject},
        round::{Round, approved_params},
        verdict::Refusal,
    },
    ports::{
        agent_gate::Answer,
        exchange::Exchange,
        journal::{Change, Cleared, Commit, CommitError},
    },
};

pub struct Run<'a> {
    pub tenant: &'a Tenant,
    pub exchange: &'a Exchange,
    pub cut_off: &'a CancellationToken,
    pub round: Option<&'a Round>,
    /// What else the intent's commit changes.
    pub also: Option<Change>,
    /// The arguments, if a further round would not bring them again.
    pub kept: Option<HeldCall>,
}

impl Run<'_> {
    /// An error means that nothing ran.
    pub async fn once(self, permit: Permit, attempt: Attempt) -> Result<Answer, CommitError> {
        let (records, subject) = (&self.tenant.records, attempt.subject.clone());
        let (tool, spent) = (permit.action().tool.clone(), permit.spends().cloned());
        let source = self.tenant.source(&tool)?;
        let cleared = Cleared::commit(
            &*records.journal,
            permit,
            attempt,
            self.also.clone(),
            records.clock.now(),
        )
        .await?;

        // From here on nothing is tried again, and whatever the tool does, the call gets an outcome.
        let approved = spent.as_ref().map(|_| Exchange {
            params: approved_params(&self.exchange.params, self.round),
            ..self.exchange.clone()
        });
        let span = observe::tool_span(cleared.action());
        let running = source.run(cleared, approved.as_ref().unwrap_or(self.exchange));
        let execution = tokio::select! {
            biased;
            () = self.cut_off.cancelled() => {
                Execution::unknown("The server stopped before the tool answered")
            }
            ended = AssertUnwindSafe(running).catch_unwind().instrument(span.clone()) => {
                ended.unwrap_or_else(|_| Execution::unknown("The tool broke down"))
            }
            () = tokio::time::sleep(tool.timeout) => {
                let timeout = humantime::format_duration(tool.timeout);
                Execution::unknown(&format!(
                    "The tool did not answer within its timeout of {timeout}"
                ))
            }
        };
        observe::tool_ended(span, execution.outcome);
        Ok(self.finish(subject, execution, spent).await)
    }

    /// No result leaves before its outcome is durable.
    async fn finish(
        self,
        subject: Subject,
        mut execution: Execution,
        spent: Option<Approval>,
    ) -> Answer {
        let (records, name) = (&self.tenant.records, &self.tenant.parts.name);
        let notes = execution.notes.iter().map(|(path, classification)| NoteMark {
            path_hash: NoteMark::path_hash(&records.key, name, path),
            classification: *classification,
        });
        let finished =
            Event::CallFinished { subject, outcome: execution.outcome, notes: notes.collect() };
        let mut commit = Commit::of(name, finished);
        if let (Some(approval), Output::Relayed(result)) = (spent, &mut execution.output)
            && let Some(round) = Round::invite(result, &approval)
        {
            let until = records.clock.now().plus(self.tenant.parts.approvals.ttl);
            commit = commit
                .with(Change::Approval(Box::new(approval.continuing(round, self.kept, until))));
        }
        match records.journal.commit(commit).await {
            Ok(()) => Answer::Ran(execution.output),
            Err(_) => Answer::Refused(Refusal::outcome_unrecorded()),
        }
    }
}
