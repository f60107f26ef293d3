//! What a request comes to. `held_run` and `guardian_execute_action` resolve to their inner action
//! here, before any decision, so that each is one call with one receipt.

use std::sync::Arc;

use super::{
    guardian::{self, Guardian},
    held,
    holding::Warrant,
    tenant::Tenant,
};
use crate::{
    domain::{
        Invalid,
        action::{Action, Arguments, Target},
        approval::{Approval, HeldCall, State},
        caller::Caller,
        decision::{Case, refusal_on},
        digest::Digest,
        id::ApprovalId,
        tool::Source,
        verdict::{Refusal, Verdict},
        workflow::{Proposal, Stage},
    },
    ports::Unavailable,
};

pub struct Errand {
    pub case: Case,
    pub warrant: Warrant,
    /// The proposal that this would run, if no approval stands for it yet.
    pub proposal: Option<Proposal>,
}

/// An approval that a request insists on, and the round of it that the request claims to be.
pub type Claim = (ApprovalId, Option<Digest>);

/// Why a request cannot get to its inner action, or a `guardian_*` tool cannot do its work.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("{}", .0.why)]
    Refused(Refusal),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<Refusal> for Obstacle {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Invalid> for Obstacle {
    fn from(Invalid(why): Invalid) -> Self {
        Refusal::new(Verdict::InvalidArguments, why).into()
    }
}

impl Errand {
    /// `None` if there is no such target.
    pub async fn of(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        target: &Target,
        arguments: &Arc<Arguments>,
        claim: Option<Claim>,
    ) -> Result<Option<Self>, Unavailable> {
        let Some(outer) = Self::direct(tenant, caller, target, arguments.clone()).await? else {
            return Ok(None);
        };
        let is_plain = outer.case.action().tool.source.acts();
        if (is_plain && claim.is_none()) || outer.case.screen().is_err() {
            return Ok(Some(outer));
        }
        Ok(Some(match outer.resolved(tenant, claim).await {
            Ok(inner) => inner.unwrap_or(outer),
            Err(Obstacle::Refused(refusal)) => {
                Self { case: outer.case.obstructed(refusal), ..outer }
            }
            Err(Obstacle::Unavailable(cause)) => return Err(cause),
        }))
    }

    pub async fn direct(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        target: &Target,
        arguments: Arc<Arguments>,
    ) -> Result<Option<Self>, Unavailable> {
        let Some(tool) = tenant.resolve(caller, target).await? else { return Ok(None) };
        if let Some(case) = Case::if_barred(caller, &tool, &arguments) {
            return Ok(Some(Self {
                case,
                warrant: Warrant::direct(target.clone()),
                proposal: None,
            }));
        }
        let action = Action {
            is_completion: target.is_completion(),
            ..Action::new(caller.clone(), tool, arguments)
        };
        let (case, pending) = tenant.minding_request(tenant.case(action).await?).await?;
        let warrant = Warrant { pending, ..Warrant::direct(target.clone()) };
        Ok(Some(Self { case, warrant, proposal: None }))
    }

    /// `None` if the request is for just what it says.
    async fn resolved(
        &self,
        tenant: &Tenant,
        claim: Option<Claim>,
    ) -> Result<Option<Self>, Obstacle> {
        let action = self.case.action();
        let (caller, round) = (&action.caller, claim.and_then(|(_, round)| round));
        let inner = match (&action.tool.source, action.tool.name.as_str(), claim) {
            (Source::Held, held::RUN, _) => {
                Self::named(tenant, caller, held::named_in(action)?, round).await?
            }
            (Source::Guardian, guardian::EXECUTE, _) => {
                let proposal = Guardian(tenant).named_proposal(action).await?;
                match proposal.stage_at(tenant.records.clock.now()) {
                    Stage::Held(approval) => Self::named(tenant, caller, *approval, round).await?,
                    Stage::Ready(held) => {
                        let mut inner = Self::kept(tenant, caller, held).await?;
                        if let Some(petition) = self.case.as_proposal()? {
                            inner.case = inner.case.insisting(petition.reason());
                        }
                        inner.warrant.proposal = Some(proposal.id);
                        Self { proposal: Some(proposal), ..inner }
                    }
                    Stage::Ran(_) => return Err(refusal_on(State::Spent).into()),
                    Stage::Void => return Err(refusal_on(State::Expired).into()),
                }
            }
            (_, _, Some((id, round))) => {
                let approval = own_approval(tenant, caller, id).await?;
                let again =
                    Self::direct(tenant, caller, &self.warrant.target, action.arguments.clone());
                again.await?.ok_or_else(gone)?.on(approval, round)
            }
            (Source::Guardian, _, None) => {
                return Guardian(tenant).foresee(action).await.map(|()| None);
            }
            _ => return Ok(None),
        };
        Ok(Some(inner))
    }

    async fn named(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        id: ApprovalId,
        round: Option<Digest>,
    ) -> Result<Self, Obstacle> {
        let approval = own_approval(tenant, caller, id).await?;
        let held = approval.held.as_ref().ok_or_else(|| refusal_on(approval.state))?;
        Ok(Self::kept(tenant, caller, held).await?.on(approval, round))
    }

    async fn kept(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        held: &HeldCall,
    ) -> Result<Self, Obstacle> {
        if !matches!(held.target, Target::Tool(_)) {
            return Err(Invalid::new(
                "that request is not for a tool; repeat it as you first made it",
            )
            .into());
        }
        let arguments = Arc::new(held.read_arguments().map_err(Unavailable::new)?);
        let inner = Self::direct(tenant, caller, &held.target, arguments).await?;
        Ok(inner.ok_or_else(gone)?)
    }

    fn on(self, approval: Approval, round: Option<Digest>) -> Self {
        let case = self.case.insisting(&approval.reason);
        Self {
            case,
            warrant: Warrant { named: Some((approval, round)), ..self.warrant },
            proposal: None,
        }
    }
}

/// Another connection's request does not exist.
async fn own_approval(
    tenant: &Tenant,
    caller: &Caller,
    id: ApprovalId,
) -> Result<Approval, Obstacle> {
    let found = tenant.request_and_successors(id).await?.pop();
    let own = found.filter(|approval| approval.connection == caller.connection().id);
    Ok(own.ok_or_else(|| {
        Invalid::new("this connection has no such held call; held_list names those that it has")
    })?)
}

fn gone() -> Refusal {
    Refusal::new(Verdict::ToolChanged, "the tool that this was for is no longer there")
}
