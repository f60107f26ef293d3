//! What a human does with held calls. Nothing that an agent can reach leads here.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::close;
use crate::app::retry::MAX_ATTEMPTS;
use crate::app::stores::Stores;
use crate::domain::approvals::{AgentJustification, Approval, ApprovalView, RecordedDecision};
use crate::domain::identity::{Human, Role};
use crate::domain::ledger::{ApprovalSubject, Event};
use crate::domain::primitives::ApprovalId;
use crate::ports::Unavailable;
use crate::ports::inbound::{ApprovalDecision, ApprovalError, ApprovalViews};
use crate::ports::store::{Change, Commit, CommitError};

pub struct ApprovalReview {
    pub stores: Stores,
    pub human: Human,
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

    async fn view(&self, id: ApprovalId) -> Result<Option<ApprovalView>, Unavailable> {
        let found = close::current_request(&self.stores, self.human.tenant(), id).await?;
        let Some(approval) = found else { return Ok(None) };
        let claims = self.claims(&approval).await?;
        Ok(ApprovalView::new(approval, claims, self.stores.clock.now()))
    }

    /// What the agent said for it, if it came from a workflow.
    pub async fn claims(
        &self,
        approval: &Approval,
    ) -> Result<Option<AgentJustification>, Unavailable> {
        let (reads, tenant) = (&self.stores.approvals, self.human.tenant());
        if let Some(proposal) = approval.proposal
            && let Some(proposal) = reads.proposal(tenant, proposal).await?
            && let Some(workflow) = reads.workflow(tenant, proposal.workflow).await?
        {
            return Ok(AgentJustification::new(approval, workflow, proposal));
        }
        Ok(None)
    }

    /// An approval lasts for `ttl`. On [`ApprovalError::Stale`], admit the human again.
    pub async fn decide(
        &self,
        decision: &ApprovalDecision,
        ttl: Duration,
    ) -> Result<Approval, ApprovalError> {
        let &ApprovalDecision { request, choice, shown, ref rationale, page } = decision;
        let (tenant, by) = (self.human.tenant(), self.human.principal());
        for _ in 0..MAX_ATTEMPTS {
            let mut approval = self.find(request).await?;
            let claims_seen = match page {
                Some(page) => page.claims,
                None => self.claims(&approval).await?.map_or(0, |claims| claims.count()),
            };
            approval.change = page.map(|page| page.change).or(approval.change);
            let decided = RecordedDecision {
                choice,
                by: by.clone(),
                at: self.stores.clock.now(),
                rationale: rationale.clone(),
                claims_seen: Some(claims_seen),
            };
            let approval = approval.decided(decided, shown, ttl)?;
            let event = Event::ApprovalDecided {
                subject: ApprovalSubject::of(&approval),
                decision: choice,
                by: by.clone(),
                action_hash: approval.action_digest,
            };
            let commit = Commit {
                expected_version: self.human.expected_version(),
                ..Commit::of(tenant, event)
            };
            match self
                .stores
                .journal
                .commit(commit.with(Change::Approval(Box::new(approval.clone()))))
                .await
            {
                Ok(()) => return Ok(approval),
                Err(CommitError::Unavailable(cause)) => return Err(cause.into()),
                Err(CommitError::Conflict) if self.is_still_admitted().await? => {}
                Err(CommitError::Conflict) => break,
            }
        }
        Err(ApprovalError::Stale)
    }

    async fn is_still_admitted(&self) -> Result<bool, Unavailable> {
        let version = self.stores.identity.version(self.human.tenant()).await?;
        Ok(self.human.expected_version().is_none_or(|expected_version| expected_version == version))
    }

    pub async fn find(&self, id: ApprovalId) -> Result<Approval, ApprovalError> {
        self.human.require(Role::Approver)?;
        close::current_request(&self.stores, self.human.tenant(), id)
            .await?
            .ok_or(ApprovalError::NotFound)
    }
}
