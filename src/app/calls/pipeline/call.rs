//! One call: its decision, made again until it is recorded on a state that still stands.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::call_telemetry;
use super::run_tool::ToolRun;
use crate::app::approvals::close_moot;
use crate::app::calls::decision_input::ResolvedCall;
use crate::app::calls::refusal_limiter::RefusalLimiter;
use crate::app::identity::AgentAuthenticator;
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::app::tenants::{Tenant, WorkSlot};
use crate::domain::approvals::{CallContinuation, ProposalStage, answers_in, brings_answers};
use crate::domain::decision::{ApprovalMatch, PolicyDecision};
use crate::domain::identity::Caller;
use crate::domain::ledger::{CallDecisionRecord, CallMetadata, Event};
use crate::domain::primitives::{ApprovalId, CallId};
use crate::domain::tools::{Action, CallCost, Refusal, ToolSourceId};
use crate::ports::Unavailable;
use crate::ports::inbound::{CallError, CallReply, CallRequest, CallResult};
use crate::ports::store::{CallCommit, CallStateChange, Commit, CommitError};
use crate::runtime::{at_low_priority, polled_blocking_if};

pub struct PipelineCall {
    pub id: CallId,
    pub request: Arc<CallRequest>,
    /// The approval that this request has been waiting for. It runs on that or not at all.
    pub awaited: Option<ApprovalId>,
    pub authenticator: Arc<AgentAuthenticator>,
    pub refusals: Arc<RefusalLimiter>,
    pub cut_off: CancellationToken,
    /// For the recording that goes on after the reply.
    pub tasks: TaskTracker,
}

/// Why one pass through the pipeline gave no reply.
enum CallAttemptError {
    /// It was decided on a state that has changed since.
    Stale,
    Denied(CallError),
}

impl From<CallError> for CallAttemptError {
    fn from(denied: CallError) -> Self {
        Self::Denied(denied)
    }
}

impl From<Unavailable> for CallAttemptError {
    fn from(cause: Unavailable) -> Self {
        tracing::debug!(%cause, "a call cannot be decided or recorded");
        Self::Denied(cause.into())
    }
}

impl From<CommitError> for CallAttemptError {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Conflict(_) => Self::Stale,
            CommitError::Unavailable(cause) => cause.into(),
        }
    }
}

impl PipelineCall {
    pub async fn execute(self, caller: Arc<Caller>) -> Result<CallReply, CallError> {
        let start = Instant::now();
        let ending = match self.run_with_retries(&caller).await {
            Err(CallError::Unavailable) => {
                Ok(self.reply(false, CallResult::Refused(Refusal::ledger_unavailable())))
            }
            settled => settled,
        };
        call_telemetry::call_ended(caller.tenant(), &ending, start.elapsed());
        ending
    }

    async fn run_with_retries(&self, caller: &Caller) -> Result<CallReply, CallError> {
        let mut is_first = true;
        let attempt = || {
            let is_first = std::mem::take(&mut is_first);
            async move {
                // Reading the body took time, in which the key may have expired or the config changed.
                let caller = match is_first {
                    true => self.authenticator.cached(caller).await?,
                    false => self.authenticator.reload(caller).await?,
                };
                let tenant = self.authenticator.tenant(&caller)?;
                let caller = tenant.with_current_marks(&self.authenticator, caller).await?;
                self.attempt(tenant, &caller).await
            }
        };
        let ended = retry(MAX_ATTEMPTS, |it| matches!(it, Err(CallAttemptError::Stale)), attempt);
        ended.await.map_err(|error| match error {
            CallAttemptError::Denied(denied) => denied,
            CallAttemptError::Stale => CallError::Unavailable,
        })
    }

    async fn attempt(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
    ) -> Result<CallReply, CallAttemptError> {
        let CallRequest { target, arguments, .. } = &*self.request;
        let Some(tool) = tenant.resolve(caller, target).await? else {
            return Err(self.unknown_target(tenant, caller).await);
        };
        let cost = CallCost::of(&tool, arguments);
        if cost != CallCost::Light
            && let Err(throttled) = self.refusals.admit_costly(caller)
        {
            return Err(self.unrecorded(caller, throttled).await);
        }
        let slot = match cost {
            CallCost::Heavy => Some(
                tenant.work_limiter(&tool).take(caller).await.map_err(|_| CallError::Overloaded)?,
            ),
            CallCost::Light | CallCost::Planning => None,
        };
        polled_blocking_if(slot.is_some(), pin!(self.decide_and_run(tenant, caller, slot))).await
    }

    async fn decide_and_run(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
        slot: Option<WorkSlot>,
    ) -> Result<CallReply, CallAttemptError> {
        let CallRequest { door, target, arguments, context } = &*self.request;
        let continuation = CallContinuation::from_params(&context.params);
        let approval_ref = continuation
            .as_ref()
            .map(|continuation| (continuation.approval, Some(continuation.digest)));
        let approval_ref = approval_ref.or(self.awaited.map(|approval| (approval, None)));
        let deciding = tracing::info_span!("decision");
        let Some(resolved) =
            ResolvedCall::of(tenant, caller, target, arguments, approval_ref).await?
        else {
            return Err(self.unknown_target(tenant, caller).await);
        };
        call_telemetry::target_found(&self.request);
        let ResolvedCall { input, mut approval_context, proposal } = resolved;
        let input = input.without_standing_if(brings_answers(&context.params));
        let (params, answers) =
            (context.params.clone(), answers_in(&context.params, continuation.as_ref()));
        let decide = move || {
            let input = input.with_params(params, answers);
            (input.decide(), input)
        };
        let (decision, input) = match slot {
            Some(_) => at_low_priority(decide).await.map_err(|_| CallError::Unavailable)?,
            None => decide(),
        };
        drop(deciding);
        if input.action().answers.is_some() && continuation.is_some() {
            // The human who approved the first round has not seen these answers.
            approval_context.named = None;
        }
        let metadata =
            CallMetadata { call: self.id, door: *door, policy_hash: tenant.settings.policy_hash };
        let refuse = |refusal: Refusal, approval| {
            let record =
                CallDecisionRecord::not_run(metadata, &input, refusal.verdict, &tenant.stores.key);
            let commit = Commit::of(
                caller.tenant(),
                Event::CallRefused(CallDecisionRecord { approval, ..record }),
            );
            self.record_not_run(tenant, caller, commit, CallResult::Refused(refusal))
        };
        let kept = approval_context
            .named
            .as_ref()
            .filter(|_| approval_context.target != *target)
            .and_then(|(named, _)| named.held.clone());
        let staged =
            |stage| proposal.clone().map(|it| CallStateChange::Proposal(Box::new(it.at(stage))));
        let pending = approval_context.pending.take();
        // With the permit comes the pending request that the call makes moot, if there is one.
        let (permit, moot) = match decision {
            PolicyDecision::Permit(permit) => (permit, pending.map(|it| it.overtaken_by(self.id))),
            PolicyDecision::Refuse(refusal) => return refuse(refusal, None).await,
            PolicyDecision::NeedsApproval(needs_approval) => {
                let result =
                    Box::pin(tenant.match_approval(needs_approval, self.id, approval_context))
                        .await?;
                match result.matched {
                    ApprovalMatch::Granted(permit, _) => (permit, None),
                    ApprovalMatch::Standing(permit) => (permit, result.updated),
                    ApprovalMatch::Refused(refusal, id) => return refuse(refusal, id).await,
                    ApprovalMatch::Pending(ref request) | ApprovalMatch::Create(ref request) => {
                        let mut commit = tenant.held_commit(&result, metadata, &input);
                        commit.changes.extend(staged(ProposalStage::Held(request.id)));
                        let held = CallResult::Held(tenant.hold(request, &result));
                        return self.record_not_run(tenant, caller, commit, held).await;
                    }
                }
            }
        };
        // A proposal is checked once more as it is stored.
        let _slot = slot.filter(|_| permit.action().tool.source == ToolSourceId::Guardian);
        let Ok(_call_slot) = tenant.reserve_slot(permit.action()) else {
            return Err(self.unrecorded(caller, CallError::Overloaded).await);
        };
        let approval = permit.spends().map(|spent| spent.id);
        let mut also = close_moot::request_update(caller.tenant(), moot);
        also.changes
            .extend(staged(approval.map_or(ProposalStage::Ran(self.id), ProposalStage::Held)));
        // Progress and log messages leave before any outcome, so these marks go with the intent.
        let Action { tool, .. } = permit.action();
        for mark in caller.marks().lacking(tenant.marks_for(tool.hands_over())) {
            also.join(tenant.mark_commit(caller, &mark, (Some(self.id), &tool.name)));
        }
        let undo = match permit.returns() {
            Some(approval) => Some(CallStateChange::Approval(Box::new(approval))),
            None => {
                proposal.map(|proposal| CallStateChange::Proposal(Box::new(proposal.not_run())))
            }
        };
        let undo = undo
            .into_iter()
            .chain(permit.standing().map(CallStateChange::ReturnStandingUse))
            .collect();
        let (cut_off, tasks, continuation) = (&self.cut_off, &self.tasks, continuation.as_ref());
        let run = ToolRun {
            tenant,
            authenticator: &self.authenticator,
            context,
            cut_off,
            tasks,
            continuation,
            also,
            undo,
            kept,
        };
        let (answer, notice) = run.once(permit, metadata).await?;
        Ok(CallReply { notice, ..self.reply(true, answer) })
    }

    async fn unknown_target(&self, tenant: &Tenant, caller: &Caller) -> CallAttemptError {
        if *tenant.discovery_done.borrow() {
            return self.unrecorded(caller, CallError::UnknownTarget).await;
        }
        tenant.wait_for_discovery().await;
        CallAttemptError::Stale
    }

    /// Records a call that does not run, within the flood limit.
    async fn record_not_run(
        &self,
        tenant: &Tenant,
        caller: &Arc<Caller>,
        commit: CallCommit,
        answer: CallResult,
    ) -> Result<CallReply, CallAttemptError> {
        if let Err(throttled) = self.refusals.count(caller) {
            return Err(self.unrecorded(caller, throttled).await);
        }
        tenant.stores.journal.commit(commit.at_version(caller.version())).await?;
        Ok(self.reply(true, answer))
    }

    /// No commit checks the snapshot behind a denial, so it is checked here.
    async fn unrecorded(&self, caller: &Caller, denial: CallError) -> CallAttemptError {
        match self.authenticator.reload(caller).await {
            Ok(fresh) if fresh.version() == caller.version() => denial.into(),
            Ok(_) => CallAttemptError::Stale,
            Err(denied) => denied.into(),
        }
    }

    fn reply(&self, recorded: bool, answer: CallResult) -> CallReply {
        CallReply { call: self.id, recorded, answer, notice: None }
    }
}
