//! What a human does with held calls. Nothing that an agent can reach leads here.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    closing,
    records::{MAX_ATTEMPTS, Records},
};
use crate::{
    domain::{
        approval::{Approval, Decided},
        docket::{Claims, Docket},
        id::ApprovalId,
        ledger::entry::{ApprovalSubject, Event},
        user::{Human, Role},
    },
    ports::{
        Unavailable,
        human_gate::{Decision, Dockets, Rebuff},
        journal::{Change, Commit, CommitError},
    },
};

pub struct Approvals {
    pub records: Records,
    pub human: Human,
}

impl Approvals {
    /// The requests that are pending, or approved and not yet spent.
    pub async fn open(self) -> Result<Dockets, Rebuff> {
        self.human.require(Role::Approver)?;
        let now = self.records.clock.now();
        let ids = self.records.approvals.open_requests(self.human.tenant(), now).await?;
        let shared = Arc::new(self);
        let dockets = stream::iter(ids).map(Ok).try_filter_map(move |id| {
            let approvals = shared.clone();
            async move { approvals.docket(id).await }
        });
        Ok(dockets.boxed())
    }

    async fn docket(&self, id: ApprovalId) -> Result<Option<Docket>, Unavailable> {
        let found = closing::current(&self.records, self.human.tenant(), id).await?;
        let Some(approval) = found else { return Ok(None) };
        let claims = self.claims(&approval).await?;
        Ok(Docket::new(approval, claims, self.records.clock.now()))
    }

    /// What the agent said for it, if it came from a workflow.
    pub async fn claims(&self, approval: &Approval) -> Result<Option<Claims>, Unavailable> {
        let (reads, tenant) = (&self.records.approvals, self.human.tenant());
        if let Some(proposal) = approval.proposal
            && let Some(proposal) = reads.proposal(tenant, proposal).await?
            && let Some(workflow) = reads.workflow(tenant, proposal.workflow).await?
        {
            return Ok(Claims::new(approval, workflow, proposal));
        }
        Ok(None)
    }

    /// An approval lasts for `ttl`. On [`Rebuff::Stale`], admit the human again.
    pub async fn decide(&self, decision: &Decision, ttl: Duration) -> Result<Approval, Rebuff> {
        let &Decision { request, choice, shown, ref rationale, page } = decision;
        let (tenant, by) = (self.human.tenant(), self.human.principal());
        for _ in 0..MAX_ATTEMPTS {
            let mut approval = self.find(request).await?;
            let claims_seen = match page {
                Some(page) => page.claims,
                None => self.claims(&approval).await?.map_or(0, |claims| claims.count()),
            };
            approval.change = page.map(|page| page.change).or(approval.change);
            let decided = Decided {
                choice,
                by: by.clone(),
                at: self.records.clock.now(),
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
            let commit = Commit { basis: self.human.basis(), ..Commit::of(tenant, event) };
            match self
                .records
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
        Err(Rebuff::Stale)
    }

    async fn is_still_admitted(&self) -> Result<bool, Unavailable> {
        let version = self.records.authority.version(self.human.tenant()).await?;
        Ok(self.human.basis().is_none_or(|basis| basis == version))
    }

    pub async fn find(&self, id: ApprovalId) -> Result<Approval, Rebuff> {
        self.human.require(Role::Approver)?;
        closing::current(&self.records, self.human.tenant(), id).await?.ok_or(Rebuff::NotFound)
    }
}
