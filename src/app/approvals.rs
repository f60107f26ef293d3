//! What a human does with held calls. Nothing that an agent can reach leads here.

use std::time::Duration;

use super::records::{MAX_ATTEMPTS, Records};
use crate::{
    domain::{
        approval::{Approval, Choice, Decided, Undecidable},
        digest::Digest,
        id::ApprovalId,
        ledger::entry::{ApprovalSubject, Event},
        user::{Human, LacksRole, Role},
        workflow::{Proposal, Workflow},
    },
    ports::{
        Unavailable,
        journal::{Change, Commit, CommitError},
    },
};

pub struct Approvals<'a> {
    pub records: &'a Records,
    pub human: &'a Human,
    pub ttl: Duration,
}

/// A request, and what its agent says about it.
pub struct Docket {
    pub approval: Approval,
    pub claims: Option<(Workflow, Proposal)>,
}

#[derive(Debug, thiserror::Error)]
pub enum DecisionError {
    #[error(transparent)]
    LacksRole(#[from] LacksRole),
    #[error("there is no such request")]
    NotFound,
    #[error(transparent)]
    Undecidable(#[from] Undecidable),
    /// The tenant's authority has changed since the human was admitted. Admit them again.
    #[error("the state changed meanwhile; try again")]
    Stale,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl Approvals<'_> {
    /// The requests that are pending, or approved and not yet spent.
    pub async fn open(&self) -> Result<Vec<ApprovalId>, DecisionError> {
        self.human.require(Role::Approver)?;
        Ok(self
            .records
            .approvals
            .open_requests(self.human.tenant(), self.records.clock.now())
            .await?)
    }

    pub async fn docket(&self, id: ApprovalId) -> Result<Docket, DecisionError> {
        let (approval, reads, tenant) =
            (self.find(id).await?, &self.records.approvals, self.human.tenant());
        let mut claims = None;
        if let Some(proposal) = approval.proposal
            && let Some(proposal) = reads.proposal(tenant, proposal).await?
        {
            claims = reads
                .workflow(tenant, proposal.workflow)
                .await?
                .map(|workflow| (workflow, proposal));
        }
        Ok(Docket { approval, claims })
    }

    /// `shown` is the digest that the human saw. Only a denial can do without it.
    pub async fn decide(
        &self,
        id: ApprovalId,
        choice: Choice,
        shown: Option<Digest>,
        rationale: Option<String>,
    ) -> Result<Approval, DecisionError> {
        let (tenant, by) = (self.human.tenant(), self.human.principal());
        for _ in 0..MAX_ATTEMPTS {
            let at = self.records.clock.now();
            let decided = Decided { choice, by: by.clone(), at, rationale: rationale.clone() };
            let approval = self.find(id).await?.decided(decided, shown, self.ttl)?;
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
        Err(DecisionError::Stale)
    }

    async fn is_still_admitted(&self) -> Result<bool, Unavailable> {
        let version = self.records.authority.version(self.human.tenant()).await?;
        Ok(self.human.basis().is_none_or(|basis| basis == version))
    }

    async fn find(&self, id: ApprovalId) -> Result<Approval, DecisionError> {
        self.human.require(Role::Approver)?;
        self.records
            .approvals
            .approval(self.human.tenant(), id)
            .await?
            .ok_or(DecisionError::NotFound)
    }
}
