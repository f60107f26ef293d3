//! What a human does with held calls. Nothing that an agent can reach leads here.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::close_moot;
use crate::app::stores::AuthorityStores;
use crate::domain::approvals::{
    AgentJustification, Approval, ApprovalPolicy, ApprovalView, StandingApproval,
};
use crate::domain::identity::{Human, Passkey, RelyingParty, Role};
use crate::domain::primitives::ApprovalId;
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
        self.human.require(Role::Approver)?;
        let now = self.stores.clock.now();
        let ids = self.stores.approvals.open_requests(self.human.tenant(), now).await?;
        let shared = Arc::new(self);
        let views = stream::iter(ids).map(Ok).try_filter_map(move |id| {
            let approvals = shared.clone();
            async move { approvals.view(id).await }
        });
        Ok(views.boxed())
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
        self.human.require(Role::Approver)?;
        close_moot::current_request(&self.stores, self.human.tenant(), id)
            .await?
            .ok_or(ApprovalError::NotFound)
    }

    pub async fn standing(&self) -> Result<Vec<StandingApproval>, ApprovalError> {
        self.human.require(Role::Approver)?;
        let now = self.stores.clock.now();
        let mut standing = self.stores.approvals.standing(self.human.tenant(), None, now).await?;
        standing.retain(|it| it.is_live(&self.policy, now));
        Ok(standing)
    }

    pub async fn passkeys(&self) -> Result<Vec<Passkey>> {
        let Some(name) = self.human.user() else { return Ok(Vec::new()) };
        Ok(self
            .stores
            .identity
            .user_named(name)
            .await?
            .map(|it| it.user.passkeys)
            .unwrap_or_default())
    }
}
