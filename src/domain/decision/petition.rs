//! Check 10: an action that passed every other check, and needs a human.

use super::Permit;
use crate::domain::{
    action::{Action, Target},
    approval::{Approval, ApprovalPolicy, Closing, HeldCall, State},
    digest::Digest,
    id::{ApprovalId, CallId, ProposalId},
    note::change::ChangeDigest,
    time::Time,
    verdict::{Refusal, Verdict},
};

/// A permit that only an approval can release.
#[derive(Debug)]
pub struct Petition {
    pub(super) permit: Permit,
    pub(super) reason: String,
}

/// The approval that bears on a petition.
pub enum Standing {
    /// The call repeats its arguments. With it come the action's live request, if any, and the
    /// number of the connection's pending ones.
    Repeated { live: Option<Approval>, pending: u32 },
    /// The call names an approval, or a round of one, and runs on that or not at all.
    Named { approval: Approval, round: Option<Digest> },
    /// A human has denied this request, which is for an equivalent action.
    Denied(ApprovalId),
}

/// What is needed to open a request, should that be the answer.
pub struct Occasion {
    pub call: CallId,
    pub request: ApprovalId,
    pub target: Target,
    pub proposal: Option<ProposalId>,
    pub action_digest: Digest,
    pub equivalent: Digest,
    /// What the action would do to the notes now.
    pub change: ChangeDigest,
    pub policy: ApprovalPolicy,
    pub now: Time,
}

#[derive(Debug)]
pub enum Hearing {
    /// The permit spends this approval.
    Permit(Permit, ApprovalId),
    Refuse(Refusal, Option<ApprovalId>),
    /// The request is already pending.
    Wait(Approval),
    /// This request must be stored.
    Ask(Approval),
}

impl Hearing {
    pub fn approval(&self) -> Option<ApprovalId> {
        match self {
            Self::Permit(_, approval) => Some(*approval),
            Self::Refuse(_, approval) => *approval,
            Self::Wait(request) | Self::Ask(request) => Some(request.id),
        }
    }
}

impl Petition {
    pub fn action(&self) -> &Action {
        self.permit.action()
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// With the answer comes any earlier request that must be stored anew, before a new one is.
    pub fn hear(self, standing: Standing, occasion: Occasion) -> (Hearing, Option<Approval>) {
        match standing {
            Standing::Denied(by) => (Hearing::Refuse(refusal_on(State::Denied), Some(by)), None),
            Standing::Named { approval, round } => self.on(approval, round, occasion),
            Standing::Repeated { live: Some(approval), .. } if approval.is_live(occasion.now) => {
                self.on(approval, None, occasion)
            }
            Standing::Repeated { pending, .. } if pending >= occasion.policy.max_pending => {
                let why = format!(
                    "this connection is at the limit pending_approvals ({}); wait for a human to decide on its held calls",
                    occasion.policy.max_pending
                );
                (Hearing::Refuse(Refusal::new(Verdict::RateLimited, why), None), None)
            }
            Standing::Repeated { live, .. } => {
                (Hearing::Ask(self.request(occasion)), live.map(Approval::lapsed))
            }
        }
    }

    fn on(
        self,
        approval: Approval,
        round: Option<Digest>,
        occasion: Occasion,
    ) -> (Hearing, Option<Approval>) {
        if approval.action_digest != occasion.action_digest {
            let why = "that approval is for other arguments, another zone or an earlier definition of the tool; \
                       call the tool afresh to ask again";
            return (Hearing::Refuse(Refusal::new(Verdict::ApprovalConsumed, why), None), None);
        }
        let is_as_shown = approval.change.is_none_or(|shown| shown.covers(occasion.change));
        match (approval.state_at(occasion.now), occasion.proposal) {
            (State::Approved, _) if !is_as_shown => self.ask_again(approval, occasion),
            (state, _) if state == round.map_or(State::Approved, State::Continuing) => {
                let (id, spent) = (approval.id, approval.clone().spent_by(occasion.call));
                let spends = Some(Box::new([approval, spent]));
                (Hearing::Permit(Permit { spends, ..self.permit }, id), None)
            }
            (State::Pending, Some(proposal)) if approval.proposal.is_none() => {
                let explained = approval.with_proposal(proposal);
                (Hearing::Wait(explained.clone()), Some(explained))
            }
            (State::Pending, _) => (Hearing::Wait(approval), None),
            (unusable, _) => (Hearing::Refuse(refusal_on(unusable), Some(approval.id)), None),
        }
    }

    /// The new request has a new id, so that no repeat of the old decision can approve it.
    fn ask_again(self, outdated: Approval, occasion: Occasion) -> (Hearing, Option<Approval>) {
        let request = Approval {
            reason:
                "the notes have changed since a human approved this call, so it would now make \
                     a change that they have not seen"
                    .to_owned(),
            proposal: outdated.proposal.or(occasion.proposal),
            ..self.request(occasion)
        };
        let closed = outdated.closed(Closing::NotesChanged);
        let closed = Approval { replaced_by: Some(request.id), ..closed };
        (Hearing::Ask(request), Some(closed))
    }

    fn request(self, occasion: Occasion) -> Approval {
        let action @ Action { caller, tool, .. } = self.permit.action();
        let connection = caller.connection();
        Approval {
            id: occasion.request,
            revision: 0,
            connection: connection.id,
            principal: connection.principal.clone(),
            zone: connection.zone.clone(),
            tool: tool.name.clone(),
            action_digest: occasion.action_digest,
            reason: self.reason,
            held: Some(HeldCall::of(occasion.target, action)),
            held_call: occasion.call,
            proposal: occasion.proposal,
            requested_at: occasion.now,
            expires_at: occasion.now.plus(occasion.policy.ttl),
            state: State::Pending,
            has_lapsed: false,
            decisions: Vec::new(),
            runs: Vec::new(),
            change: Some(occasion.change),
            equivalent: Some(occasion.equivalent),
            replaced_by: None,
        }
    }
}

/// Why nothing can run on an approval in this state.
pub fn refusal_on(state: State) -> Refusal {
    match state {
        State::Denied => Refusal::new(
            Verdict::ApprovalDenied,
            "a human denied this call; do not repeat it or work around it, and tell the user",
        ),
        State::Expired => Refusal::new(
            Verdict::ApprovalConsumed,
            "that request has expired; call the tool afresh to ask again",
        ),
        State::Closed(Closing::ZoneChanged | Closing::ToolChanged) => Refusal::new(
            Verdict::ApprovalConsumed,
            "that request was for another zone or an earlier definition of the tool; \
             call the tool afresh to ask again",
        ),
        _ => {
            Refusal::new(Verdict::ApprovalConsumed, "that has been run already, and runs only once")
        }
    }
}
