//! Hearing a petition: finding the approval that bears on it, or opening a request for one.

use super::tenant::Tenant;
use crate::{
    domain::{
        action::Target,
        approval::{Approval, State, action_digest},
        decision::{Case, Hearing, Occasion, Petition, Standing},
        digest::Digest,
        id::{ApprovalId, CallId, ProposalId},
        ledger::entry::{ApprovalSubject, Attempt, Event},
        name::TenantName,
        policy::risk::Risk,
        verdict::{Hold, Verdict},
    },
    ports::{
        Unavailable,
        journal::{Change, Commit},
    },
};

/// How a call came by its action.
pub struct Warrant {
    pub target: Target,
    /// The approval that the call named, with the round of it that the call claims to be.
    pub named: Option<(Approval, Option<Digest>)>,
    pub proposal: Option<ProposalId>,
}

pub struct Heard {
    pub hearing: Hearing,
    /// An earlier request for the same action, whose time is over but which still holds its place.
    displaced: Option<Approval>,
    is_first: bool,
}

impl Tenant {
    /// Keeps an action with the human while a request for it binds. Tools that only read, and
    /// connections that have no request, are spared the look-up.
    pub async fn minding_request(&self, case: Case) -> Result<Case, Unavailable> {
        if case.action().tool.terms.risk == Risk::Read || !case.action().caller.has_been_held() {
            return Ok(case);
        }
        let digest = action_digest(&self.records.key, case.action());
        let request = self.records.approvals.request_for(&self.parts.name, &digest).await?;
        Ok(match request.filter(|request| request.binds(self.records.clock.now())) {
            Some(request) => case.insisting(&request.reason),
            None => case,
        })
    }

    pub async fn hear(
        &self,
        petition: Petition,
        call: CallId,
        warrant: Warrant,
    ) -> Result<Heard, Unavailable> {
        let (approvals, now) = (&self.records.approvals, self.records.clock.now());
        let action_digest = action_digest(&self.records.key, petition.action());
        let (standing, displaced) = match warrant.named {
            Some((approval, round)) => (Standing::Named { approval, round }, None),
            None => {
                let live = approvals.request_for(&self.parts.name, &action_digest).await?;
                let pending =
                    approvals.count_pending(petition.action().caller.connection().id, now).await?;
                let displaced = live.as_ref().filter(|request| !request.is_live(now)).cloned();
                (Standing::Repeated { live, pending }, displaced)
            }
        };
        let occasion = Occasion {
            call,
            request: ApprovalId::new(now, rand::random()),
            target: warrant.target,
            proposal: warrant.proposal,
            action_digest,
            policy: self.parts.approvals,
            now,
        };
        let is_first = !petition.action().caller.has_been_held();
        Ok(Heard { hearing: petition.hear(standing, occasion), displaced, is_first })
    }

    /// What records that `attempt` was held, and stores its request if that is new.
    pub fn holding(&self, heard: &Heard, attempt: Attempt) -> Commit {
        let mut commit = match &heard.displaced {
            Some(displaced) => lapse(&self.parts.name, displaced.clone()),
            None => Commit::empty(&self.parts.name),
        };
        if let Hearing::Ask(request) = &heard.hearing {
            commit.changes.push(Change::Request {
                request: Box::new(request.clone()),
                max_pending: self.parts.approvals.max_pending,
                is_first: heard.is_first,
            });
        }
        let approval = heard.hearing.approval();
        commit.events.push(Event::CallHeld(Attempt {
            verdict: Verdict::ApprovalRequired,
            approval,
            ..attempt
        }));
        commit
    }

    pub fn hold(&self, request: &Approval) -> Hold {
        Hold {
            approval_request_id: request.id,
            action_digest: request.action_digest,
            expires_at: request.expires_at,
            url: format!(
                "{}/console/approvals/{}",
                self.parts.public_url.trim_end_matches('/'),
                request.id
            ),
            reason: request.reason.clone(),
        }
    }
}

/// Stores that an approval's time is over, which erases its arguments.
pub fn lapse(tenant: &TenantName, approval: Approval) -> Commit {
    let lapsed = approval.lapsed();
    let mut commit = Commit::empty(tenant);
    if lapsed.state == State::Expired {
        commit.events.push(Event::ApprovalExpired(ApprovalSubject::of(&lapsed)));
    }
    commit.with(Change::Approval(Box::new(lapsed)))
}
