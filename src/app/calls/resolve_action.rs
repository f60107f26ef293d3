//! What a request comes to. `held_run` and `guardian_execute_action` resolve to their inner action
//! here, before any decision, so that each is one call with one receipt.

use std::sync::Arc;

use super::approval_requests::CallApprovalContext;
use super::decision_input::{CallResolveError, ResolvedCall};
use super::guardian::GuardianTools;
use super::{guardian, held};
use crate::app::tenants::Tenant;
use crate::domain::approvals::{Approval, ApprovalState, HeldCall, ProposalStage, refusal_on};
use crate::domain::identity::Caller;
use crate::domain::primitives::{ApprovalId, Digest, Invalid};
use crate::domain::tools::{Arguments, CallTarget, Refusal, ToolSourceId, Verdict};
use crate::ports::Unavailable;

const PROPOSED_UNDER_A_MARK: &str =
    "this was proposed while its connection had a mark that has since been lifted";

/// An approval that a request insists on, and the round of it that the request claims to be.
pub type ApprovalRef = (ApprovalId, Option<Digest>);

impl ResolvedCall {
    /// `None` if there is no such target.
    pub async fn of(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        target: &CallTarget,
        arguments: &Arc<Arguments>,
        approval_ref: Option<ApprovalRef>,
    ) -> Result<Option<Self>, Unavailable> {
        let Some(outer) = Self::direct(tenant, caller, target, arguments.clone()).await? else {
            return Ok(None);
        };
        let is_plain = outer.input.action().tool.source.acts();
        if (is_plain && approval_ref.is_none()) || outer.input.check_static().is_err() {
            return Ok(Some(outer));
        }
        // Boxed, so that the future of a plain call stays small.
        Ok(Some(match Box::pin(outer.resolved(tenant, approval_ref)).await {
            Ok(inner) => inner.unwrap_or(outer),
            Err(CallResolveError::Refused(refusal)) => {
                Self { input: outer.input.with_refusal(refusal), ..outer }
            }
            Err(CallResolveError::Unavailable(cause)) => return Err(cause),
        }))
    }

    /// `None` if the request is for just what it says.
    async fn resolved(
        &self,
        tenant: &Tenant,
        approval_ref: Option<ApprovalRef>,
    ) -> Result<Option<Self>, CallResolveError> {
        let action = self.input.action();
        let (caller, continuation) =
            (&action.caller, approval_ref.and_then(|(_, continuation)| continuation));
        let inner = match (&action.tool.source, action.tool.name.as_str(), approval_ref) {
            (ToolSourceId::Held, held::RUN, _) => {
                Self::named(tenant, caller, held::named_in(action)?, continuation).await?
            }
            (ToolSourceId::Guardian, guardian::EXECUTE, _) => {
                let proposal = GuardianTools(tenant).named_proposal(action).await?;
                match proposal.stage_at(tenant.stores.clock.now()) {
                    ProposalStage::Held(approval) => {
                        Self::named(tenant, caller, *approval, continuation).await?
                    }
                    ProposalStage::Ready(held) => {
                        let mut inner = Self::kept(tenant, caller, held).await?;
                        if let Some(needs_approval) = self.input.as_proposal()? {
                            inner.input = inner.input.require_own_approval(needs_approval.reason());
                        }
                        let workflow = GuardianTools(tenant).workflow(action).await?;
                        if workflow.outlives_a_mark(caller, &action.tool.policy.flow) {
                            inner.input = inner.input.require_own_approval(PROPOSED_UNDER_A_MARK);
                        }
                        inner.approval_context.proposal = Some(proposal.id);
                        Self { proposal: Some(proposal), ..inner }
                    }
                    ProposalStage::Ran(_) => return Err(refusal_on(ApprovalState::Spent).into()),
                    ProposalStage::Void => return Err(refusal_on(ApprovalState::Expired).into()),
                }
            }
            (_, _, Some((id, continuation))) => {
                let approval = own_approval(tenant, caller, id).await?;
                let again = Self::direct(
                    tenant,
                    caller,
                    &self.approval_context.target,
                    action.arguments.clone(),
                );
                again.await?.ok_or_else(gone)?.on(approval, continuation)
            }
            (ToolSourceId::Guardian, _, None) => {
                return GuardianTools(tenant).validate(action).await.map(|()| None);
            }
            _ => return Ok(None),
        };
        Ok(Some(inner))
    }

    async fn named(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        id: ApprovalId,
        continuation: Option<Digest>,
    ) -> Result<Self, CallResolveError> {
        let approval = own_approval(tenant, caller, id).await?;
        let held =
            approval.held.as_ref().ok_or_else(|| approval.refusal(tenant.stores.clock.now()))?;
        Ok(Self::kept(tenant, caller, held).await?.on(approval, continuation))
    }

    async fn kept(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        held: &HeldCall,
    ) -> Result<Self, CallResolveError> {
        if !matches!(held.target, CallTarget::Tool(_)) {
            return Err(Invalid::new(
                "that request is not for a tool; repeat it as you first made it",
            )
            .into());
        }
        let arguments = Arc::new(held.read_arguments().map_err(Unavailable::new)?);
        let inner = Self::direct(tenant, caller, &held.target, arguments).await?;
        let (inner, answers) =
            (inner.ok_or_else(gone)?, held.read_answers().map_err(Unavailable::new)?);
        Ok(Self { input: inner.input.with_answers(answers), ..inner })
    }

    fn on(self, approval: Approval, continuation: Option<Digest>) -> Self {
        let input = self.input.require_approval(&approval.reason);
        Self {
            input,
            approval_context: CallApprovalContext {
                named: Some((approval, continuation)),
                ..self.approval_context
            },
            proposal: None,
        }
    }
}

/// Another connection's request does not exist.
async fn own_approval(
    tenant: &Tenant,
    caller: &Caller,
    id: ApprovalId,
) -> Result<Approval, CallResolveError> {
    let found = tenant.request_and_successors(id).await?.pop();
    let own = found.filter(|approval| approval.connection == caller.connection().id);
    Ok(own.ok_or_else(|| {
        Invalid::new("this connection has no such held call; held_list names those that it has")
    })?)
}

fn gone() -> Refusal {
    Refusal::new(Verdict::ToolChanged, "the tool that this was for is no longer there")
}
