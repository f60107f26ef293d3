//! What a human does with held calls. Nothing that an agent can reach leads here.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::close;
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::app::stores::Stores;
use crate::domain::approvals::{AgentJustification, Approval, ApprovalView, RecordedDecision};
use crate::domain::identity::{Human, Role};
use crate::domain::ledger::{ApprovalSubject, Event};
use crate::domain::primitives::ApprovalId;
use crate::ports::Result;
use crate::ports::inbound::{ApprovalDecision, ApprovalError, ApprovalViews};
use crate::ports::store::{CallChange, Commit, CommitError, Conflict, was_first};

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

    async fn view(&self, id: ApprovalId) -> Result<Option<ApprovalView>> {
        let found = close::current_request(&self.stores, self.human.tenant(), id).await?;
        let Some(approval) = found else { return Ok(None) };
        let claims = self.claims(&approval).await?;
        Ok(ApprovalView::new(approval, claims, self.stores.clock.now()))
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

    /// An approval lasts for `ttl`. On [`ApprovalError::Stale`], admit the human again.
    pub async fn decide(
        &self,
        decision: &ApprovalDecision,
        ttl: Duration,
    ) -> Result<Approval, ApprovalError> {
        let attempt = || self.try_to_decide(decision, ttl);
        retry(MAX_ATTEMPTS, |it| matches!(it, Ok(None)), attempt).await?.ok_or(ApprovalError::Stale)
    }

    /// `None` if the request changed between the read and the commit.
    async fn try_to_decide(
        &self,
        &ApprovalDecision { request, choice, shown, ref rationale, page }: &ApprovalDecision,
        ttl: Duration,
    ) -> Result<Option<Approval>, ApprovalError> {
        let (mut approval, by) = (self.find(request).await?, self.human.principal().clone());
        let claims_seen = Some(match page {
            Some(page) => page.claims,
            None => self.claims(&approval).await?.map_or(0, |claims| claims.count()),
        });
        approval.change = page.map(|page| page.change).or(approval.change);
        let (at, rationale) = (self.stores.clock.now(), rationale.clone());
        let decided = RecordedDecision { choice, by: by.clone(), at, rationale, claims_seen };
        let approval = approval.decided(decided, shown, ttl)?;
        let (subject, action_hash) = (ApprovalSubject::of(&approval), approval.action_digest);
        let event = Event::ApprovalDecided { subject, decision: choice, by, action_hash };
        let mut commit = Commit::of(self.human.tenant(), event);
        commit.expected_version = self.human.expected_version();
        commit.changes.push(CallChange::Approval(Box::new(approval.clone())));
        match self.stores.journal.commit(commit).await {
            Err(CommitError::Conflict(Conflict::AuthorityChanged)) => Err(ApprovalError::Stale),
            committed => Ok(was_first(committed)?.then_some(approval)),
        }
    }

    pub async fn find(&self, id: ApprovalId) -> Result<Approval, ApprovalError> {
        self.human.require(Role::Approver)?;
        close::current_request(&self.stores, self.human.tenant(), id)
            .await?
            .ok_or(ApprovalError::NotFound)
    }
}
