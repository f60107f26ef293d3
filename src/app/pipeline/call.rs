//! One call, from its decision to its outcome.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;

use super::Parts;
use crate::{
    app::records::MAX_ATTEMPTS,
    domain::{
        action::Action,
        caller::Caller,
        decision::{Decision, Facts, decide},
        execution::Execution,
        id::CallId,
        ledger::entry::{Attempt, Event, NoteMark, Subject},
        verdict::Refusal,
    },
    ports::{
        agent_gate::{Answer, CallRequest, Denied, Reply},
        journal::{Cleared, Commit, CommitError},
        tool_source::ToolSource,
    },
};

pub struct Call {
    parts: Arc<Parts>,
    id: CallId,
    request: CallRequest,
}

/// Why one pass through the pipeline gave no reply.
enum Setback {
    /// It was decided on authority that has changed since.
    Stale,
    Denied(Denied),
}

impl From<Denied> for Setback {
    fn from(denied: Denied) -> Self {
        Self::Denied(denied)
    }
}

impl From<CommitError> for Setback {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Conflict => Self::Stale,
            CommitError::Unavailable(_) => Denied::Unavailable.into(),
        }
    }
}

impl Call {
    pub fn new(parts: Arc<Parts>, request: CallRequest) -> Self {
        Self { id: CallId::new(parts.records.clock.now(), rand::random()), parts, request }
    }

    pub async fn make(self, caller: Arc<Caller>) -> Result<Reply, Denied> {
        match self.settle(caller).await {
            Err(Denied::Unavailable) => {
                Ok(self.reply(false, Answer::Refused(Refusal::ledger_unavailable())))
            }
            settled => settled,
        }
    }

    async fn settle(&self, mut caller: Arc<Caller>) -> Result<Reply, Denied> {
        for _ in 0..MAX_ATTEMPTS {
            match self.pass(&caller).await {
                Ok(reply) => return Ok(reply),
                Err(Setback::Denied(denied)) => return Err(denied),
                Err(Setback::Stale) => {
                    caller = self.parts.callers.refresh(&self.parts.setup, &caller).await?;
                }
            }
        }
        Err(Denied::Unavailable)
    }

    async fn pass(&self, caller: &Arc<Caller>) -> Result<Reply, Setback> {
        let Parts { records, setup, callers, .. } = &*self.parts;
        let tenant = self.parts.tenant(caller)?;
        let found = tenant.registry.find(&self.request.tool);
        let Some((tool, source)) =
            found.and_then(|tool| Some((tool, tenant.sources.get(&tool.source)?)))
        else {
            // No commit will check this caller, and a revoked one must not learn what exists.
            callers.refresh(setup, caller).await?;
            return Err(Denied::UnknownTool.into());
        };
        let action = Action::new(caller.clone(), tool.clone(), self.request.arguments.clone());
        let facts = Facts { footprint: source.assess(&action).await };
        let attempt =
            Attempt::new(self.id, &action, self.request.door, tenant.policy_hash, &records.key);

        match decide(&action, &facts) {
            Decision::Refuse(refusal) => {
                let refused = Event::CallRefused(Attempt { verdict: refusal.verdict, ..attempt });
                let commit = Commit::of(caller.tenant(), refused).based_on(caller.version());
                records.journal.commit(commit).await?;
                Ok(self.reply(true, Answer::Refused(refusal)))
            }
            Decision::Permit(permit) => {
                let subject = attempt.subject.clone();
                let deadline = records.clock.now().plus(tool.timeout);
                let cleared = Cleared::commit(&*records.journal, permit, attempt, deadline).await?;
                let execution = run(&**source, cleared).await;
                Ok(self.reply(true, self.finish(caller, subject, execution).await))
            }
        }
    }

    /// No result leaves before its outcome is durable.
    async fn finish(&self, caller: &Caller, subject: Subject, execution: Execution) -> Answer {
        let (records, tenant) = (&self.parts.records, caller.tenant());
        let notes = execution.notes.iter().map(|(path, classification)| NoteMark {
            path_hash: NoteMark::path_hash(&records.key, tenant, path),
            classification: *classification,
        });
        let finished =
            Event::CallFinished { subject, outcome: execution.outcome, notes: notes.collect() };
        match records.journal.commit(Commit::of(tenant, finished)).await {
            Ok(()) => Answer::Ran(execution.output),
            Err(_) => Answer::Refused(Refusal::outcome_unrecorded()),
        }
    }

    fn reply(&self, recorded: bool, answer: Answer) -> Reply {
        Reply { call: self.id, recorded, answer }
    }
}

/// Whatever the tool does, the call gets an outcome.
async fn run(source: &dyn ToolSource, cleared: Cleared) -> Execution {
    let timeout = cleared.action().tool.timeout;
    match tokio::time::timeout(timeout, AssertUnwindSafe(source.run(cleared)).catch_unwind()).await
    {
        Ok(Ok(execution)) => execution,
        Ok(Err(_)) => Execution::unknown("The tool broke down"),
        Err(_) => {
            let timeout = humantime::format_duration(timeout);
            Execution::unknown(&format!("The tool did not answer within {timeout}"))
        }
    }
}
