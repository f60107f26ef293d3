//! Hearing a petition: finding the approval that bears on it, or opening a request for one.

use super::{closing, records::Records, tenant::Tenant};
use crate::{
    domain::{
        action::{Action, Target},
        approval::{Approval, action_digest, equivalence_digest},
        decision::{Case, Hearing, Occasion, Petition, Standing},
        digest::Digest,
        id::{ApprovalId, CallId, ProposalId},
        ledger::entry::{Attempt, Event},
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
    /// A pending request for the action, which is moot if the call runs without it.
    pub pending: Option<Approval>,
}

impl Warrant {
    pub fn direct(target: Target) -> Self {
        Self { target, named: None, proposal: None, pending: None }
    }
}

pub struct Heard {
    pub hearing: Hearing,
    /// An earlier request for the same action, as it must now be stored.
    updated: Option<Approval>,
    is_first: bool,
}

/// The stored requests that bear on one action.
struct Requests {
    action: Digest,
    equivalent: Digest,
    own: Option<Approval>,
    /// Of equivalent actions.
    denials: Vec<Approval>,
}

impl Tenant {
    /// Keeps an action with the human while a request for it binds, and otherwise returns any that
    /// is pending. Connections that have never had a request are spared the look-up.
    pub async fn minding_request(
        &self,
        case: Case,
    ) -> Result<(Case, Option<Approval>), Unavailable> {
        if !case.action().caller.has_been_held() {
            return Ok((case, None));
        }
        let Requests { own, denials, .. } = self.requests_for(case.action()).await?;
        let now = self.records.clock.now();
        Ok(match own.iter().chain(&denials).find(|request| request.binds(now)) {
            Some(request) => (case.insisting(&request.reason), None),
            None => (case, own.filter(|request| request.is_live(now))),
        })
    }

    async fn requests_for(&self, action: &Action) -> Result<Requests, Unavailable> {
        let Records { key, approvals, .. } = &self.records;
        let implied = self.source(&action.tool)?.implied_arguments(action);
        let (action, equivalent) =
            (action_digest(key, action), equivalence_digest(key, action, &implied));
        let mut denials = approvals.requests_for(&self.parts.name, &action, &equivalent).await?;
        let own = denials.extract_if(.., |request| request.action_digest == action).next();
        Ok(Requests { action, equivalent, own, denials })
    }

    pub async fn hear(
        &self,
        petition: Petition,
        call: CallId,
        warrant: Warrant,
    ) -> Result<Heard, Unavailable> {
        let (action, now) = (petition.action(), self.records.clock.now());
        let Requests { action: action_digest, equivalent, own, denials } =
            self.requests_for(action).await?;
        let denial = denials.iter().find(|denial| denial.denies(own.as_ref(), now));
        let standing = match (denial, warrant.named) {
            (Some(denial), _) => Standing::Denied(denial.id),
            (None, Some((approval, round))) => Standing::Named { approval, round },
            (None, None) => {
                let connection = action.caller.connection().id;
                let pending = self.records.approvals.count_pending(connection, now).await?;
                Standing::Repeated { live: own, pending }
            }
        };
        let source = self.source(&action.tool)?;
        let preview = tokio::time::timeout(action.tool.timeout, source.preview(action)).await;
        let occasion = Occasion {
            call,
            request: ApprovalId::new(now, rand::random()),
            target: warrant.target,
            proposal: warrant.proposal,
            action_digest,
            equivalent,
            change: preview.unwrap_or_default().change,
            policy: self.parts.approvals,
            now,
        };
        let is_first = !action.caller.has_been_held();
        let (hearing, updated) = petition.hear(standing, occasion);
        Ok(Heard { hearing, updated, is_first })
    }

    /// What records that `attempt` was held, and stores its request if that is new.
    pub fn holding(&self, heard: &Heard, attempt: Attempt) -> Commit {
        let mut commit = closing::storing(&self.parts.name, heard.updated.clone());
        if let Hearing::Ask(request) = &heard.hearing {
            // A human let the request that this replaces through, so it adds nothing to their queue.
            let replaces = heard.updated.as_ref().is_some_and(|old| old.replaced_by.is_some());
            commit.changes.push(Change::Request {
                request: Box::new(request.clone()),
                max_pending: if replaces { u32::MAX } else { self.parts.approvals.max_pending },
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

    /// The request with this id, and then each that took its place.
    pub async fn request_and_successors(
        &self,
        id: ApprovalId,
    ) -> Result<Vec<Approval>, Unavailable> {
        let (mut requests, mut next) = (Vec::new(), Some(id));
        while let Some(id) = next {
            let found = self.records.approvals.approval(&self.parts.name, id).await?;
            next = found.as_ref().and_then(|request| request.replaced_by);
            requests.extend(found);
        }
        Ok(requests)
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
