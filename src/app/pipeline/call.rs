//! One call: its decision, made again until it is recorded on a state that still stands.

use std::{sync::Arc, time::Instant};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{observe, run::Run};
use crate::{
    app::{
        callers::Callers, closing, errand::Errand, floods::Floods, records::MAX_ATTEMPTS,
        tenant::Tenant, turns::Turn,
    },
    domain::{
        caller::Caller,
        cost::Cost,
        decision::{Decision, Hearing},
        id::{ApprovalId, CallId},
        ledger::entry::{Attempt, Event},
        round::Round,
        tool::Source,
        verdict::Refusal,
        workflow::Stage,
    },
    ports::{
        Unavailable,
        agent_gate::{Answer, CallRequest, Denied, Reply},
        journal::{Change, Commit, CommitError},
    },
    runtime::{at_low_priority, polled_blocking_if},
};

pub struct Call {
    pub id: CallId,
    pub request: Arc<CallRequest>,
    /// The approval that this request has been waiting for. It runs on that or not at all.
    pub awaited: Option<ApprovalId>,
    pub callers: Arc<Callers>,
    pub floods: Arc<Floods>,
    pub cut_off: CancellationToken,
    /// For the recording that goes on after the reply.
    pub tasks: TaskTracker,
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
        tracing::debug!(%cause, "a call cannot be decided or recorded");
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
    pub async fn make(self, caller: Arc<Caller>) -> Result<Reply, Denied> {
        let start = Instant::now();
        let ending = match self.settle(&caller).await {
            Err(Denied::Unavailable) => {
                Ok(self.reply(false, Answer::Refused(Refusal::ledger_unavailable())))
            }
            settled => settled,
        };
        observe::call_ended(caller.tenant(), &ending, start.elapsed());
        ending
    }

    async fn settle(&self, caller: &Caller) -> Result<Reply, Denied> {
        // Reading the body took time, in which the key may have expired or the config been reloaded.
        let mut caller = self.callers.recall(caller).await?;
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
        let CallRequest { target, arguments, .. } = &*self.request;
        let tenant = self.callers.tenant(caller)?;
        let Some(tool) = tenant.resolve(caller, target).await? else {
            return Err(self.unknown_target(tenant, caller).await);
        };
        let cost = Cost::of(&tool, arguments);
        if cost != Cost::Slight
            && let Err(throttled) = self.floods.admit_costly(caller)
        {
            return Err(self.unrecorded(caller, throttled).await);
        }
        let turn = match cost {
            Cost::Heavy => {
                Some(tenant.turns(&tool).take(caller).await.map_err(|_| Denied::Crowded)?)
            }
            Cost::Slight | Cost::Planning => None,
        };
        polled_blocking_if(turn.is_some(), self.decide_and_run(tenant, caller, turn)).await
    }

    async fn decide_and_run(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
        turn: Option<Turn>,
    ) -> Result<Reply, Setback> {
        let CallRequest { door, target, arguments, exchange } = &*self.request;
        let round = Round::claimed_in(&exchange.params);
        let claim = round.as_ref().map(|round| (round.approval, Some(round.digest)));
        let claim = claim.or(self.awaited.map(|approval| (approval, None)));
        let deciding = tracing::info_span!("decision");
        let Some(errand) = Errand::of(tenant, caller, target, arguments, claim).await? else {
            return Err(self.unknown_target(tenant, caller).await);
        };
        observe::target_found(&self.request);
        let Errand { case, mut warrant, proposal } = errand;
        let decide = move || (case.decide(), case);
        let (decision, case) = match turn {
            Some(_) => at_low_priority(decide).await.map_err(|_| Denied::Unavailable)?,
            None => decide(),
        };
        drop(deciding);
        let attempt =
            Attempt::new(self.id, &case, *door, tenant.parts.policy_hash, &tenant.records.key);
        let kept = warrant
            .named
            .as_ref()
            .filter(|_| warrant.target != *target)
            .and_then(|(named, _)| named.held.clone());
        let staged = |stage| proposal.clone().map(|it| Change::Proposal(Box::new(it.at(stage))));
        let pending = warrant.pending.take();

        let (permit, approval) = match decision {
            Decision::Permit(permit) => (permit, None),
            Decision::Refuse(refusal) => {
                return self.refuse(tenant, caller, attempt, refusal).await;
            }
            Decision::Petition(petition) => {
                let heard = tenant.hear(petition, self.id, warrant).await?;
                match heard.hearing {
                    Hearing::Permit(permit, approval) => (permit, Some(approval)),
                    Hearing::Refuse(refusal, approval) => {
                        return self
                            .refuse(tenant, caller, Attempt { approval, ..attempt }, refusal)
                            .await;
                    }
                    Hearing::Wait(ref request) | Hearing::Ask(ref request) => {
                        let mut commit = tenant.holding(&heard, attempt);
                        commit.changes.extend(staged(Stage::Held(request.id)));
                        return self
                            .turn_away(tenant, caller, commit, Answer::Held(tenant.hold(request)))
                            .await;
                    }
                }
            }
        };
        // A proposal is checked once more as it is stored.
        let _turn = turn.filter(|_| permit.action().tool.source == Source::Guardian);
        let Ok(_seat) = tenant.seat(permit.action()) else {
            return Err(self.unrecorded(caller, Denied::Crowded).await);
        };
        let moot = pending.filter(|_| approval.is_none()).map(|it| it.overtaken_by(self.id));
        let mut also = closing::storing(caller.tenant(), moot);
        also.changes.extend(staged(approval.map_or(Stage::Ran(self.id), Stage::Held)));
        let undo = match permit.returns() {
            Some(approval) => Some(Change::Approval(Box::new(approval))),
            None => proposal.map(|proposal| Change::Proposal(Box::new(proposal.not_run()))),
        };
        let (cut_off, tasks, round) = (&self.cut_off, &self.tasks, round.as_ref());
        let run = Run { tenant, exchange, cut_off, tasks, round, also, undo, kept };
        Ok(self.reply(true, run.once(permit, Attempt { approval, ..attempt }).await?))
    }

    async fn unknown_target(&self, tenant: &Tenant, caller: &Caller) -> Setback {
        if *tenant.is_acquainted.borrow() {
            return self.unrecorded(caller, Denied::UnknownTarget).await;
        }
        tenant.acquainted().await;
        Setback::Stale
    }

    async fn refuse(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
        attempt: Attempt,
        refusal: Refusal,
    ) -> Result<Reply, Setback> {
        let refused = Event::CallRefused(Attempt { verdict: refusal.verdict, ..attempt });
        self.turn_away(
            tenant,
            caller,
            Commit::of(caller.tenant(), refused),
            Answer::Refused(refusal),
        )
        .await
    }

    /// Records a call that does not run, within the flood limit.
    async fn turn_away(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
        commit: Commit,
        answer: Answer,
    ) -> Result<Reply, Setback> {
        if let Err(throttled) = self.floods.count(caller) {
            return Err(self.unrecorded(caller, throttled).await);
        }
        tenant.records.journal.commit(commit.based_on(caller.version())).await?;
        Ok(self.reply(true, answer))
    }

    /// No commit checks the snapshot behind a denial, so it is checked here.
    async fn unrecorded(&self, caller: &Caller, denial: Denied) -> Setback {
        match self.callers.refresh(caller).await {
            Ok(fresh) if fresh.version() == caller.version() => denial.into(),
            Ok(_) => Setback::Stale,
            Err(denied) => denied.into(),
        }
    }

    fn reply(&self, recorded: bool, answer: Answer) -> Reply {
        Reply { call: self.id, recorded, answer }
    }
}
