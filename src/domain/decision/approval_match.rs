//! Check 10: an action that passed every other check, and needs a human.

use std::collections::BTreeSet;

use super::permit::Permit;
use crate::domain::approvals::{
    Approval, ApprovalCloseReason, ApprovalPolicy, ApprovalRequirements, ApprovalState, HeldCall,
    HoldCause, Quorum, StandingApproval,
};
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{ApprovalId, CallId, Digest, ProposalId, Time};
use crate::domain::tools::{Action, CallTarget, Refusal, Verdict};

const NOTES_CHANGED: &str = "the notes have changed since a human approved this call, so it would \
    now make a change that they have not seen";
const POLICY_CHANGED: &str = "the policy has changed since a human approved this call, and now asks \
    for more approvers, other ones, or their passkeys";

/// A permit that only an approval can release.
#[derive(Debug)]
pub struct NeedsApproval {
    pub(super) permit: Permit,
    pub(super) reason: String,
    /// Empty if only an earlier request keeps the action with a human.
    pub(super) holds: BTreeSet<HoldCause>,
}

/// The approval that bears on a held call.
pub enum ExistingApproval {
    /// The call repeats its arguments. With it come the action's live request, if any, and the
    /// number of the connection's pending ones.
    Repeated { live: Option<Approval>, pending: u32 },
    /// The call names an approval, or a round of one, and runs on that or not at all.
    Named { approval: Approval, continuation: Option<Digest> },
    /// A human has denied this request, which is for an equivalent action.
    Denied(Approval),
}

/// What is needed to open a request, should that be the answer.
pub struct NewRequestParams<'a> {
    pub call: CallId,
    pub request: ApprovalId,
    pub target: CallTarget,
    pub proposal: Option<ProposalId>,
    pub action_digest: Digest,
    pub equivalent: Digest,
    /// What the action would do to the notes now.
    pub change: NoteChangeDigest,
    /// The connection's standing approvals that are about this action.
    pub standing: &'a [StandingApproval],
    pub scope: Digest,
    pub policy: ApprovalPolicy,
    pub now: Time,
}

#[derive(Debug)]
pub enum ApprovalMatch {
    /// The permit spends this approval.
    Granted(Permit, ApprovalId),
    /// The permit counts a use of a standing approval.
    Standing(Permit),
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
            Self::Standing(permit) => permit.standing,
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
                (ApprovalMatch::Refused(by.refusal(params.now), Some(by.id)), None)
            }
            ExistingApproval::Named { approval, continuation } => {
                self.on(approval, continuation, params)
            }
            ExistingApproval::Repeated { live: Some(approval), .. }
                if approval.is_live(params.now) =>
            {
                self.on(approval, None, params)
            }
            ExistingApproval::Repeated { .. }
                if let Some(id) = self.standing(&BTreeSet::new(), &params) =>
            {
                (ApprovalMatch::Standing(Permit { standing: Some(id), ..self.permit }), None)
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
        // A call that was in flight at a withdrawal gets its approval back if it could not be sent.
        let is_withdrawn = params.standing.iter().any(|it| it.id == approval.id && it.is_withdrawn);
        let is_enough = approval.meets(&Quorum::of(self.action()), &params.policy);
        match (approval.state_at(params.now), params.proposal) {
            (ApprovalState::Approved, _) if is_withdrawn => {
                self.ask_again(approval, ApprovalCloseReason::Withdrawn, params)
            }
            (ApprovalState::Approved, _) if !is_as_shown => {
                self.ask_again(approval, ApprovalCloseReason::NotesChanged, params)
            }
            (ApprovalState::Approved, _) if !is_enough => {
                self.ask_again(approval, ApprovalCloseReason::PolicyChanged, params)
            }
            (ApprovalState::Pending, _)
                if let Some(id) = self.standing(&approval.requirements.holds, &params) =>
            {
                let permit = Permit { standing: Some(id), ..self.permit };
                (ApprovalMatch::Standing(permit), Some(approval.overtaken_by(params.call)))
            }
            (state, _)
                if state
                    == continuation.map_or(ApprovalState::Approved, ApprovalState::Continuing) =>
            {
                let (id, spent) = (approval.id, approval.clone().spent_by(params.call));
                let spends = Some(Box::new([approval, spent]));
                (ApprovalMatch::Granted(Permit { spends, ..self.permit }, id), None)
            }
            (ApprovalState::Pending, proposal) => {
                let updated =
                    approval.asked_again(proposal, self.holds.contains(&HoldCause::SingleUse));
                (ApprovalMatch::Pending(updated.clone().unwrap_or(approval)), updated)
            }
            _ => (ApprovalMatch::Refused(approval.refusal(params.now), Some(approval.id)), None),
        }
    }

    /// The standing approval that lifts all of this call's holds, and those of its pending request.
    fn standing(
        &self,
        pending: &BTreeSet<HoldCause>,
        params: &NewRequestParams,
    ) -> Option<ApprovalId> {
        let holds = &self.holds | pending;
        let mut live = params.standing.iter().filter(|it| it.is_live(&params.policy, params.now));
        live.find(|it| !holds.is_empty() && it.lifts(&holds, self.action())).map(|it| it.id)
    }

    /// The new request has a new id, so that no repeat of the old decision can approve it.
    fn ask_again(
        mut self,
        outdated: Approval,
        why: ApprovalCloseReason,
        params: NewRequestParams,
    ) -> (ApprovalMatch, Option<Approval>) {
        let news = match why {
            ApprovalCloseReason::NotesChanged => NOTES_CHANGED,
            ApprovalCloseReason::Withdrawn => "a human withdrew the approval of this call",
            _ => POLICY_CHANGED,
        };
        (self.reason, self.holds) = (news.to_owned(), [HoldCause::SingleUse].into());
        let request =
            Approval { proposal: outdated.proposal.or(params.proposal), ..self.request(params) };
        let closed = Approval { replaced_by: Some(request.id), ..outdated.closed(why) };
        (ApprovalMatch::Create(request), Some(closed))
    }

    fn request(self, params: NewRequestParams) -> Approval {
        let action @ Action { caller, tool, .. } = self.permit.action();
        let connection = caller.connection();
        let declared = tool.schema.source.get("properties").and_then(|all| all.as_object());
        let requirements = ApprovalRequirements {
            holds: if self.holds.is_empty() { [HoldCause::SingleUse].into() } else { self.holds },
            quorum: Quorum::of(action),
            scope: params.scope,
            parameters: declared
                .into_iter()
                .flatten()
                .filter(|(_, schema)| schema.is_object())
                .map(|(name, _)| name.clone())
                .collect(),
        };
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
            requirements,
        }
    }
}
