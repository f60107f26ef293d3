//! What a human does with held calls. Nothing that an agent can reach leads here.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::close_moot;
use crate::app::stores::AuthorityStores;
use crate::domain::approvals::{
    AgentJustification, Approval, ApprovalPolicy, ApprovalView, StandingApproval,
};
use crate::domain::identity::{Human, Passkey, Reach, RelyingParty, Role};
use crate::domain::primitives::{ApprovalId, ConnectionId};
use crate::ports::Result;
use crate::ports::inbound::{ApprovalError, ApprovalViews};

pub struct ApprovalReview {
    pub stores: AuthorityStores,
    pub human: Human,
    pub policy: ApprovalPolicy,
    /// `None` where no passkey can be used.
    pub relying_party: Option<RelyingParty>,
}

impl ApprovalReview {
    /// The requests that are pending, or approved and not yet spent.
    pub async fn open(self) -> Result<ApprovalViews, ApprovalError> {
        let ids = self.open_ids().await?;
        let shared = Arc::new(self);
        let views = stream::iter(ids).map(Ok).try_filter_map(move |id| {
            let approvals = shared.clone();
            async move { approvals.view(id).await }
        });
        Ok(views.boxed())
    }

    /// The soonest to expire first. A member has only those of their own connections.
    pub async fn open_ids(&self) -> Result<Vec<ApprovalId>, ApprovalError> {
        let (person, now) = (self.human.reach(Role::Approver)?.person(), self.stores.clock.now());
        Ok(self.stores.approvals.open_requests(self.human.tenant(), person, now).await?)
    }

    async fn reaches(&self, id: ConnectionId) -> Result<bool, ApprovalError> {
        let own @ Reach::Only(_) = self.human.reach(Role::Approver)? else { return Ok(true) };
        let found = self.stores.identity.by_id(self.human.tenant(), id).await?;
        Ok(found.is_some_and(|it| own.covers(&it.connection)))
    }

    async fn view(&self, id: ApprovalId) -> Result<Option<ApprovalView>> {
        let found = close_moot::current_request(&self.stores, self.human.tenant(), id).await?;
        let Some(approval) = found else { return Ok(None) };
        let claims = self.claims(&approval).await?;
        Ok(ApprovalView::new(approval, claims, &self.policy, self.stores.clock.now()))
    }

    /// What the agent said for it, if it came from a workflow.
    pub async fn claims(&self, approval: &Approval) -> Result<Option<AgentJustification>> {
        let (reads, tenant) = (&self.stores.approvals, self.human.tenant());
        if let Some(proposal) = approval.proposal
            && let Some(proposal) = reads.proposal(tenant, proposal).await?
            && let Some(workflow) = reads.workflow(tenant, proposal.workflow).await?
        {
            return Ok(AgentJustification::new(approval, workflow, proposal));
        }
        Ok(None)
    }

    pub async fn find(&self, id: ApprovalId) -> Result<Approval, ApprovalError> {
        self.human.reach(Role::Approver)?;
        match close_moot::current_request(&self.stores, self.human.tenant(), id).await? {
            Some(request) if self.reaches(request.connection).await? => Ok(request),
            _ => Err(ApprovalError::NotFound),
        }
    }

    pub async fn standing(&self) -> Result<Vec<StandingApproval>, ApprovalError> {
        self.human.reach(Role::Approver)?;
        let (now, mut live) = (self.stores.clock.now(), Vec::new());
        for standing in self.stores.approvals.standing(self.human.tenant(), None, now).await? {
            if standing.is_live(&self.policy, now) && self.reaches(standing.connection).await? {
                live.push(standing);
            }
        }
        Ok(live)
    }

    pub fn passkeys(&self) -> &[Passkey] {
        self.human.account().map_or(&[], |user| &user.passkeys)
    }
}
