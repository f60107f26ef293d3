//! Check 10: an action that passed every other check, and needs a human.

use super::permit::Permit;
use crate::domain::approvals::{Approval, ApprovalPolicy, ApprovalState, CloseReason, HeldCall};
use crate::domain::notes::ChangeDigest;
use crate::domain::primitives::{ApprovalId, CallId, Digest, ProposalId, Time};
use crate::domain::tools::{Action, CallTarget, Refusal, Verdict};

/// A permit that only an approval can release.
#[derive(Debug)]
pub struct NeedsApproval {
    pub(super) permit: Permit,
    pub(super) reason: String,
}

/// The approval that bears on a held call.
pub enum ExistingApproval {
    /// The call repeats its arguments. With it come the action's live request, if any, and the
    /// number of the connection's pending ones.
    Repeated { live: Option<Approval>, pending: u32 },
    /// The call names an approval, or a round of one, and runs on that or not at all.
    Named { approval: Approval, continuation: Option<Digest> },
    /// A human has denied this request, which is for an equivalent action.
    Denied(ApprovalId),
}

/// What is needed to open a request, should that be the answer.
pub struct NewRequestParams {
    pub call: CallId,
    pub request: ApprovalId,
    pub target: CallTarget,
    pub proposal: Option<ProposalId>,
    pub action_digest: Digest,
    pub equivalent: Digest,
    /// What the action would do to the notes now.
    pub change: ChangeDigest,
    pub policy: ApprovalPolicy,
    pub now: Time,
}

#[derive(Debug)]
pub enum ApprovalMatch {
    /// The permit spends this approval.
    Granted(Permit, ApprovalId),
    Refused(Refusal, Option<ApprovalId>),
    /// The request is already pending.
    Pending(Approval),
    /// This request must be stored.
    Create(Approval),
}

impl ApprovalMatch {
    pub fn approval(&self) -> Option<ApprovalId> {
        match self {
            Self::Granted(_, approval) => Some(*approval),
            Self::Refused(_, approval) => *approval,
            Self::Pending(request) | Self::Create(request) => Some(request.id),
        }
    }
}

impl NeedsApproval {
    pub fn action(&self) -> &Action {
        self.permit.action()
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// With the answer comes any earlier request that must be stored anew, before a new one is.
    pub fn match_approval(
        self,
        existing: ExistingApproval,
        params: NewRequestParams,
    ) -> (ApprovalMatch, Option<Approval>) {
        match existing {
            ExistingApproval::Denied(by) => {
                (ApprovalMatch::Refused(refusal_on(ApprovalState::Denied), Some(by)), None)
            }
            ExistingApproval::Named { approval, continuation } => {
                self.on(approval, continuation, params)
            }
            ExistingApproval::Repeated { live: Some(approval), .. }
                if approval.is_live(params.now) =>
            {
                self.on(approval, None, params)
            }
            ExistingApproval::Repeated { pending, .. } if pending >= params.policy.max_pending => {
                let why = format!(
                    "this connection is at the limit pending_approvals ({}); wait for a human to decide on its held calls",
                    params.policy.max_pending
                );
                (ApprovalMatch::Refused(Refusal::new(Verdict::RateLimited, why), None), None)
            }
            ExistingApproval::Repeated { live, .. } => {
                (ApprovalMatch::Create(self.request(params)), live.map(Approval::expire))
            }
        }
    }

    fn on(
        self,
        approval: Approval,
        continuation: Option<Digest>,
        params: NewRequestParams,
    ) -> (ApprovalMatch, Option<Approval>) {
        if approval.action_digest != params.action_digest {
            let why = "that approval is for other arguments, another zone or an earlier definition of the tool; \
                       call the tool afresh to ask again";
            return (
                ApprovalMatch::Refused(Refusal::new(Verdict::ApprovalConsumed, why), None),
                None,
            );
        }
        let is_as_shown = approval.change.is_none_or(|shown| shown.covers(params.change));
        match (approval.state_at(params.now), params.proposal) {
            (ApprovalState::Approved, _) if !is_as_shown => self.ask_again(approval, params),
            (state, _)
                if state
                    == continuation.map_or(ApprovalState::Approved, ApprovalState::Continuing) =>
            {
                let (id, spent) = (approval.id, approval.clone().spent_by(params.call));
                let spends = Some(Box::new([approval, spent]));
                (ApprovalMatch::Granted(Permit { spends, ..self.permit }, id), None)
            }
            (ApprovalState::Pending, Some(proposal)) if approval.proposal.is_none() => {
                let explained = approval.with_proposal(proposal);
                (ApprovalMatch::Pending(explained.clone()), Some(explained))
            }
            (ApprovalState::Pending, _) => (ApprovalMatch::Pending(approval), None),
            (unusable, _) => {
                (ApprovalMatch::Refused(refusal_on(unusable), Some(approval.id)), None)
            }
        }
    }

    /// The new request has a new id, so that no repeat of the old decision can approve it.
    fn ask_again(
        self,
        outdated: Approval,
        params: NewRequestParams,
    ) -> (ApprovalMatch, Option<Approval>) {
        let request = Approval {
            reason:
                "the notes have changed since a human approved this call, so it would now make \
                     a change that they have not seen"
                    .to_owned(),
            proposal: outdated.proposal.or(params.proposal),
            ..self.request(params)
        };
        let closed = outdated.closed(CloseReason::NotesChanged);
        let closed = Approval { replaced_by: Some(request.id), ..closed };
        (ApprovalMatch::Create(request), Some(closed))
    }

    fn request(self, params: NewRequestParams) -> Approval {
        let action @ Action { caller, tool, .. } = self.permit.action();
        let connection = caller.connection();
        Approval {
            id: params.request,
            revision: 0,
            connection: connection.id,
            principal: connection.principal.clone(),
            zone: connection.zone.clone(),
            tool: tool.name.clone(),
            action_digest: params.action_digest,
            reason: self.reason,
            held: Some(HeldCall::of(params.target, action)),
            held_call: params.call,
            proposal: params.proposal,
            requested_at: params.now,
            expires_at: params.now.plus(params.policy.ttl),
            state: ApprovalState::Pending,
            has_lapsed: false,
            decisions: Vec::new(),
            runs: Vec::new(),
            change: Some(params.change),
            equivalent: Some(params.equivalent),
            replaced_by: None,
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
        ApprovalState::Closed(CloseReason::ZoneChanged | CloseReason::ToolChanged) => Refusal::new(
            Verdict::ApprovalConsumed,
            "that request was for another zone or an earlier definition of the tool; \
             call the tool afresh to ask again",
        ),
        _ => {
            Refusal::new(Verdict::ApprovalConsumed, "that has been run already, and runs only once")
        }
    }
}
