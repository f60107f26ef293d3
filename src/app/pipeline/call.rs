//! One call, from its decision to its outcome.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;

use crate::{
    app::{
        callers::Callers,
        floods::Floods,
        records::{MAX_ATTEMPTS, Records},
        tenant::Tenant,
    },
    domain::{
        action::Action,
        caller::Caller,
        decision::{Decision, Permit},
        execution::Execution,
        id::CallId,
        ledger::entry::{Attempt, Event, NoteMark, Subject},
        verdict::Refusal,
    },
    ports::{
        Unavailable,
        agent_gate::{Answer, CallRequest, Denied, Reply},
        journal::{Cleared, Commit, CommitError},
    },
};

pub struct Call {
    id: CallId,
    request: CallRequest,
    callers: Arc<Callers>,
    floods: Arc<Floods>,
}

/// Why one pass through the pipeline gave no reply.
enum Setback {
    /// It was decided on a state that has changed since.
    Stale,
    Denied(Denied),
}

impl From<Denied> for Setback {
    fn from(denied: Denied) -> Self {
        Self::Denied(denied)
    }
}

impl From<Unavailable> for Setback {
    fn from(cause: Unavailable) -> Self {
        Self::Denied(cause.into())
    }
}

impl From<CommitError> for Setback {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Conflict => Self::Stale,
            CommitError::Unavailable(cause) => cause.into(),
        }
    }
}

impl Call {
    pub fn new(
        records: &Records,
        callers: Arc<Callers>,
        floods: Arc<Floods>,
        request: CallRequest,
    ) -> Self {
        Self { id: CallId::new(records.clock.now(), rand::random()), request, callers, floods }
    }

    pub async fn make(self, caller: Arc<Caller>) -> Result<Reply, Denied> {
        match self.settle(&caller).await {
            Err(Denied::Unavailable) => {
                Ok(self.reply(false, Answer::Refused(Refusal::ledger_unavailable())))
            }
            settled => settled,
        }
    }

    async fn settle(&self, caller: &Caller) -> Result<Reply, Denied> {
        // Reading the body took time, in which the key may have expired or the config been reloaded.
        let mut caller = self.callers.recall(&caller.connection().credential).await?;
        for _ in 0..MAX_ATTEMPTS {
            match self.pass(&caller).await {
                Ok(reply) => return Ok(reply),
                Err(Setback::Denied(denied)) => return Err(denied),
                Err(Setback::Stale) => caller = self.callers.refresh(&caller).await?,
            }
        }
        Err(Denied::Unavailable)
    }

    async fn pass(&self, caller: &Arc<Caller>) -> Result<Reply, Setback> {
        let CallRequest { door, target, arguments, .. } = &self.request;
        let tenant = self.callers.tenant(caller)?;
        let Some(tool) = tenant.resolve(caller, target).await? else {
            if !*tenant.is_acquainted.borrow() {
                tenant.acquainted().await;
                return Err(Setback::Stale);
            }
            return Err(self.unrecorded(caller, Denied::UnknownTarget).await);
        };
        let action = Action::new(caller.clone(), tool, arguments.clone());
        let case = tenant.case(Action { is_completion: target.is_completion(), ..action }).await?;
        let attempt =
            Attempt::new(self.id, &case, *door, tenant.parts.policy_hash, &tenant.records.key);
        match case.decide() {
            Decision::Refuse(refusal) => self.refuse(tenant, caller, attempt, refusal).await,
            Decision::Permit(permit) => self.run(tenant, permit, attempt).await,
        }
    }

    async fn refuse(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
        attempt: Attempt,
        refusal: Refusal,
    ) -> Result<Reply, Setback> {
        if let Err(throttled) = self.floods.count(caller) {
            return Err(self.unrecorded(caller, throttled).await);
        }
        let refused = Event::CallRefused(Attempt { verdict: refusal.verdict, ..attempt });
        let commit = Commit::of(caller.tenant(), refused).based_on(caller.version());
        tenant.records.journal.commit(commit).await?;
        Ok(self.reply(true, Answer::Refused(refusal)))
    }

    /// No commit checks the snapshot behind a denial, so it is checked here.
    async fn unrecorded(&self, caller: &Caller, denial: Denied) -> Setback {
        match self.callers.refresh(caller).await {
            Ok(fresh) if fresh.version() == caller.version() => denial.into(),
            Ok(_) => Setback::Stale,
            Err(denied) => denied.into(),
        }
    }

    async fn run(
        &self,
        tenant: &Tenant,
        permit: Permit,
        attempt: Attempt,
    ) -> Result<Reply, Setback> {
        let (records, subject) = (&tenant.records, attempt.subject.clone());
        let (source, timeout) =
            (tenant.source(&permit.action().tool)?, permit.action().tool.timeout);
        let cleared =
            Cleared::commit(&*records.journal, permit, attempt, records.clock.now()).await?;

        // From here on nothing is tried again, and whatever the tool does, the call gets an outcome.
        let running = AssertUnwindSafe(source.run(cleared, &self.request.exchange)).catch_unwind();
        let execution = match tokio::time::timeout(timeout, running).await {
            Ok(Ok(execution)) => execution,
            Ok(Err(_)) => Execution::unknown("The tool broke down"),
            Err(_) => {
                let timeout = humantime::format_duration(timeout);
                Execution::unknown(&format!(
                    "The tool did not answer within its timeout of {timeout}"
                ))
            }
        };
        Ok(self.reply(true, finish(tenant, subject, execution).await))
    }

    fn reply(&self, recorded: bool, answer: Answer) -> Reply {
        Reply { call: self.id, recorded, answer }
    }
}

/// No result leaves before its outcome is durable.
async fn finish(tenant: &Tenant, subject: Subject, execution: Execution) -> Answer {
    let (records, name) = (&tenant.records, &tenant.parts.name);
    let notes = execution.notes.iter().map(|(path, classification)| NoteMark {
        path_hash: NoteMark::path_hash(&records.key, name, path),
        classification: *classification,
    });
    let finished =
        Event::CallFinished { subject, outcome: execution.outcome, notes: notes.collect() };
    match records.journal.commit(Commit::of(name, finished)).await {
        Ok(()) => Answer::Ran(execution.output),
        Err(_) => Answer::Refused(Refusal::outcome_unrecorded()),
    }
}
