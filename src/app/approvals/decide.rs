//! Recording a human's decision on a request, and undoing one.

use super::{approval_review::ApprovalReview, close_moot};
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::domain::approvals::{
    Approval, ApprovalChoice, ApprovalCloseReason, ApprovalDecisionError, ApprovalState, Comment,
    DecisionSignature, DecisionToSign, HumanDecision, StandingApproval,
};
use crate::domain::identity::PasskeyError;
use crate::domain::ledger::{ApprovalEntryFields, Event, ParsedLedgerLine};
use crate::domain::primitives::ApprovalId;
use crate::ports::Result;
use crate::ports::inbound::{ApprovalDecision, ApprovalError, UndoDecision};
use crate::ports::store::{CallStateChange, Change, Commit, CommitError, Conflict, was_first};

impl ApprovalReview {
    /// On [`ApprovalError::Stale`], admit the human again.
    pub async fn decide(&self, decision: &ApprovalDecision) -> Result<Approval, ApprovalError> {
        self.commit_planned(|| self.plan_decision(decision)).await
    }

    pub async fn undo(&self, id: ApprovalId, undo: &UndoDecision) -> Result<(), ApprovalError> {
        let plan = || async {
            match undo {
                UndoDecision::Withdraw(message) => self.plan_withdrawal(id, message).await,
                UndoDecision::TakeBackDenial => {
                    let request = self.find(id).await?;
                    self.human.may_take_back_a_denial(request.decisions.last().map(|it| &it.by))?;
                    let closed = request.denial_taken_back(self.stores.clock.now())?;
                    Ok((self.closing(&closed, ApprovalCloseReason::TakenBack), closed))
                }
            }
        };
        self.commit_planned(plan).await.map(drop)
    }

    /// Plans again if the request changed between the read and the commit.
    async fn commit_planned<F>(&self, plan: impl Fn() -> F) -> Result<Approval, ApprovalError>
    where
        F: Future<Output = Result<(Commit, Approval), ApprovalError>>,
    {
        let attempt = || async {
            let (mut commit, request) = plan().await?;
            commit.expected_version = self.human.expected_version();
            match self.stores.journal.commit(commit).await {
                Err(CommitError::Conflict(Conflict::AuthorityChanged)) => Err(ApprovalError::Stale),
                committed => Ok(was_first(committed)?.then_some(request)),
            }
        };
        retry(MAX_ATTEMPTS, |it| matches!(it, Ok(None)), attempt).await?.ok_or(ApprovalError::Stale)
    }

    async fn plan_decision(
        &self,
        decision: &ApprovalDecision,
    ) -> Result<(Commit, Approval), ApprovalError> {
        let request = self.find(decision.request).await?;
        let signature = self.signature(&request, decision).await?;
        let decided = HumanDecision {
            rationale: decision.rationale.clone(),
            message: decision.message.clone(),
            claims_seen: Some(match decision.page {
                Some(page) => page.claims,
                None => self.claims(&request).await?.map_or(0, |claims| claims.count()),
            }),
            change: decision.page.map(|page| page.change),
            extent: decision.extent(),
            groups: request.requirements.quorum.relevant(&self.human.groups()),
            passkey: signature.as_ref().map(|signature| signature.passkey),
            ..HumanDecision::new(
                decision.choice,
                self.human.principal().clone(),
                self.stores.clock.now(),
            )
        };
        let request = request.decided(decided.clone(), decision.shown, &self.policy)?;
        let held =
            self.stores.ledger.about(self.human.tenant(), &request.held_call.to_string()).await?;
        let notes = held
            .iter()
            .flat_map(|row| ParsedLedgerLine::read(&row.line))
            .flat_map(|it| it.held_notes);
        let mut commit = Commit::of(
            self.human.tenant(),
            Event::decided(&request, &decided, signature, notes.collect()),
        )
        .with(CallStateChange::Approval(Box::new(request.clone())));
        if let Some(terms) = &decision.standing {
            let standing =
                StandingApproval::new(&request, &decided, terms, &self.policy, &self.stores.key)?;
            commit.changes.push(Change::Standing(Box::new(standing)));
        } else if request.decisions.iter().any(|earlier| earlier.extent.standing.is_some())
            && let Some(end) = self.standing_end(&request, &decision.message).await?
        {
            commit.join(end);
        }
        Ok((commit, request))
    }

    /// A standing approval takes with it the approval of its first call, if that is not yet spent.
    async fn plan_withdrawal(
        &self,
        id: ApprovalId,
        message: &Option<Comment>,
    ) -> Result<(Commit, Approval), ApprovalError> {
        let request = self.find(id).await?;
        let is_unspent = request.state_at(self.stores.clock.now()) == ApprovalState::Approved;
        match (self.standing_end(&request, message).await?, is_unspent) {
            (Some(mut commit), true) => {
                let closed = request.closed(ApprovalCloseReason::Withdrawn);
                commit.join(self.closing(&closed, ApprovalCloseReason::Withdrawn));
                Ok((commit, closed))
            }
            (Some(commit), false) => Ok((commit, request)),
            (None, true) => {
                let denial = ApprovalDecision::new(id, ApprovalChoice::Deny, None);
                self.plan_decision(&ApprovalDecision { message: message.clone(), ..denial }).await
            }
            (None, false) => Err(ApprovalDecisionError::NothingToWithdraw.into()),
        }
    }

    /// What ends the standing approval that came with the request, if there is one to end.
    async fn standing_end(
        &self,
        request: &Approval,
        message: &Option<Comment>,
    ) -> Result<Option<Commit>> {
        let (tenant, by) = (self.human.tenant(), self.human.principal().clone());
        let all = self.stores.approvals.standing(
            tenant,
            Some(request.connection),
            self.stores.clock.now(),
        );
        let own = all.await?.into_iter().find(|it| it.id == request.id && !it.is_withdrawn);
        let withdrawn = own.map(|standing| standing.withdrawn(message.clone()));
        Ok(withdrawn.map(|it| {
            close_moot::standing_end(tenant, it, ApprovalCloseReason::Withdrawn, by).into()
        }))
    }

    fn closing(&self, closed: &Approval, why: ApprovalCloseReason) -> Commit {
        let (subject, by) = (ApprovalEntryFields::of(closed), Some(self.human.principal().clone()));
        Commit::of(self.human.tenant(), Event::ApprovalClosed { subject, why, by })
            .with(CallStateChange::Approval(Box::new(closed.clone())))
    }

    /// The commit depends on the version at which the human was admitted, so a passkey that is
    /// removed meanwhile signs nothing.
    async fn signature(
        &self,
        request: &Approval,
        decision: &ApprovalDecision,
    ) -> Result<Option<DecisionSignature>, ApprovalError> {
        let statement =
            DecisionToSign::of(request, decision.choice, decision.extent(), &self.stores.key);
        let (Some((response, batch)), Some(statement)) = (&decision.signed, statement) else {
            return Ok(None);
        };
        let relying_party = self.relying_party.as_ref().ok_or(PasskeyError::NoRelyingParty)?;
        let enrolled = self.passkeys();
        let passkey = relying_party.verify(enrolled, response, &statement.challenge(batch)?)?.id;
        let (batch, assertion) = (batch.clone(), response.assertion.clone());
        Ok(Some(DecisionSignature {
            passkey,
            arguments_hash: statement.arguments_hash,
            batch,
            assertion,
        }))
    }
}
