//! The rules by which humans' decisions move a request on.

use super::approval::{Approval, ApprovalCloseReason, ApprovalState};
use super::human_decision::{ApprovalChoice, Comment, HumanDecision};
use super::policy::ApprovalPolicy;
use super::requirements::{NotEligible, Quorum, count_humans};
use crate::domain::access::Groups;
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{Digest, Principal, Time};
use crate::domain::tools::{Refusal, Verdict};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ApprovalDecisionError {
    #[error("that digest is not this request's; look at the request again")]
    OtherDigest,
    #[error("the request is already {0}")]
    Already(ApprovalState),
    #[error("your approval is counted already; this call needs another person's")]
    AlreadyCounted,
    #[error(transparent)]
    NotEligible(#[from] NotEligible),
    #[error("an approval must be signed with a passkey, in the console")]
    NeedsPasskey,
    #[error("the request is {0}, and has no denial that stands")]
    NotDenied(ApprovalState),
    #[error("there is no approval to withdraw: it has been used or has ended, or was never given")]
    NothingToWithdraw,
}

impl Approval {
    /// Approving needs the digest that was shown. Denying withdraws an approval that is not yet
    /// spent. Either starts a fresh `ttl`, so that the agent has time to hear of it.
    pub fn decided(
        mut self,
        mut decided: HumanDecision,
        shown: Option<Digest>,
        policy: &ApprovalPolicy,
    ) -> Result<Self, ApprovalDecisionError> {
        let approves = decided.choice == ApprovalChoice::Approve;
        if shown.map_or(approves, |shown| shown != self.action_digest) {
            return Err(ApprovalDecisionError::OtherDigest);
        }
        match self.state_at(decided.at) {
            ApprovalState::Pending => {}
            ApprovalState::Approved if !approves => {}
            ApprovalState::Continuing(_) => {
                return Err(ApprovalDecisionError::Already(ApprovalState::Spent));
            }
            state => return Err(ApprovalDecisionError::Already(state)),
        }
        self.change = decided.change.or(self.change);
        decided.change = self.change;
        if approves {
            self.may_be_approved_by(&decided.by, &decided.groups, self.change, policy)?;
            if policy.requires_passkey && decided.passkey.is_none() {
                return Err(ApprovalDecisionError::NeedsPasskey);
            }
        }
        self.expires_at = decided.at.plus(policy.ttl);
        self.decisions.push(decided);
        Ok(match approves {
            false => self.moved_to(ApprovalState::Denied).erased(),
            true if self.meets(&self.requirements.quorum, policy) => {
                self.moved_to(ApprovalState::Approved)
            }
            true => self.moved_to(ApprovalState::Pending),
        })
    }

    /// Whether this human's approval of this change would count.
    pub fn may_be_approved_by(
        &self,
        by: &Principal,
        groups: &Groups,
        change: Option<NoteChangeDigest>,
        policy: &ApprovalPolicy,
    ) -> Result<(), ApprovalDecisionError> {
        let quorum = &self.requirements.quorum;
        let earlier = || self.approvers(change, quorum, policy);
        quorum.admit(by, groups)?;
        if count_humans(earlier().chain([by])) == count_humans(earlier()) {
            Err(ApprovalDecisionError::AlreadyCounted)
        } else {
            Ok(())
        }
    }

    pub fn meets(&self, quorum: &Quorum, policy: &ApprovalPolicy) -> bool {
        count_humans(self.approvers(self.change, quorum, policy)) >= quorum.needed
    }

    /// How many approvals count towards its quorum.
    pub fn approvals(&self, policy: &ApprovalPolicy) -> u32 {
        count_humans(self.approvers(self.change, &self.requirements.quorum, policy))
    }

    /// All of a quorum must have approved the same change.
    fn approvers<'a>(
        &'a self,
        change: Option<NoteChangeDigest>,
        quorum: &Quorum,
        policy: &ApprovalPolicy,
    ) -> impl Iterator<Item = &'a Principal> {
        let counts = move |it: &&HumanDecision| {
            it.choice == ApprovalChoice::Approve
                && it.change.is_none_or(|seen| Some(seen) == change)
                && (it.passkey.is_some() || !policy.requires_passkey)
                && quorum.admit(&it.by, &it.groups).is_ok()
        };
        self.decisions.iter().filter(counts).map(|it| &it.by)
    }

    /// Its arguments are erased, so this approves nothing. It lets the agent ask again.
    pub fn denial_taken_back(self, now: Time) -> Result<Self, ApprovalDecisionError> {
        match self.state_at(now) {
            ApprovalState::Denied if self.is_live(now) => {
                Ok(self.closed(ApprovalCloseReason::TakenBack))
            }
            state => Err(ApprovalDecisionError::NotDenied(state)),
        }
    }

    /// The latest thing that a human wrote for the agent.
    pub fn message(&self) -> Option<&Comment> {
        self.decisions.last()?.message.as_ref()
    }

    /// Why nothing can run on it.
    pub fn refusal(&self, now: Time) -> Refusal {
        let refusal = refusal_on(self.state_at(now));
        match self.message().filter(|_| self.state == ApprovalState::Denied) {
            Some(message) => {
                Refusal { why: format!("{}. {}", refusal.why, message.for_the_agent()), ..refusal }
            }
            None => refusal,
        }
    }
}

/// Why nothing can run on an approval in this state.
pub fn refusal_on(state: ApprovalState) -> Refusal {
    match state {
        ApprovalState::Denied => Refusal::new(
            Verdict::ApprovalDenied,
            "a human denied this call; do not repeat it or work around it, and tell the user",
        ),
        ApprovalState::Expired => Refusal::new(
            Verdict::ApprovalConsumed,
            "that request has expired; call the tool afresh to ask again",
        ),
        ApprovalState::Closed(
            ApprovalCloseReason::ZoneChanged | ApprovalCloseReason::ToolChanged,
        ) => Refusal::new(
            Verdict::ApprovalConsumed,
            "that request was for another zone or an earlier definition of the tool; \
             call the tool afresh to ask again",
        ),
        ApprovalState::Closed(ApprovalCloseReason::Withdrawn) => Refusal::new(
            Verdict::ApprovalConsumed,
            "a human withdrew that approval; call the tool afresh to ask again",
        ),
        ApprovalState::Closed(ApprovalCloseReason::TakenBack) => Refusal::new(
            Verdict::ApprovalConsumed,
            "a human took back the denial of that call; call the tool afresh to ask again",
        ),
        _ => {
            Refusal::new(Verdict::ApprovalConsumed, "that has been run already, and runs only once")
        }
    }
}
