//! A request for humans to decide on one action.
//!
//! ```text
//! Pending ──> Approved ──> Spent <──> Continuing
//!    └──> Denied <──┘      (a pending, approved or continuing one can also lapse: Expired)
//! ```
//!
//! An open one is Closed once it is moot, and a spent one goes back if its call could not be sent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::human_decision::HumanDecision;
use super::requirements::{ApprovalRequirements, HoldCause};
use crate::domain::identity::ConnectionSnapshot;
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Digest, Json, JsonError, JsonLimits, Principal, ProposalId,
    Time, ZoneName,
};
use crate::domain::tools::{Action, Arguments, CallTarget};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    /// Counts its changes. One is stored only on top of the revision before it, so two cannot both spend it.
    pub revision: u32,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    pub tool: String,
    pub action_digest: Digest,
    /// Why a human is needed.
    pub reason: String,
    /// Erased once nothing more can run on this approval.
    pub held: Option<HeldCall>,
    pub held_call: CallId,
    pub proposal: Option<ProposalId>,
    pub requested_at: Time,
    pub expires_at: Time,
    pub state: ApprovalState,
    /// Its time is over, and that has been stored.
    pub has_lapsed: bool,
    pub decisions: Vec<HumanDecision>,
    /// The call that spent it, and any that continued that one.
    pub runs: Vec<CallId>,
    /// The change to the notes that its human was shown, or else the one that it would have made
    /// when it was asked. This and `equivalent` are `None` in a request that version 0.1.0 stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<NoteChangeDigest>,
    /// Its [`equivalence_digest`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equivalent: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<ApprovalId>,
    #[serde(default, skip_serializing_if = "ApprovalRequirements::is_default")]
    pub requirements: ApprovalRequirements,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HeldCall {
    pub target: CallTarget,
    /// In canonical form.
    pub arguments: String,
    /// Those of its action, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<String>,
}

impl HeldCall {
    pub fn of(target: CallTarget, action: &Action) -> Self {
        let answers = action.answers.as_ref().map(|answers| answers.canonical().to_owned());
        Self { target, arguments: action.arguments.canonical().to_owned(), answers }
    }

    /// They were within the limits when they came, whatever the limits are now.
    pub fn read_arguments(&self) -> Result<Arguments, JsonError> {
        Json::parse(self.arguments.as_bytes(), JsonLimits::WIDEST).map(Arguments::new)
    }

    pub fn read_answers(&self) -> Result<Option<Arc<Arguments>>, JsonError> {
        let read = |answers: &String| Json::parse(answers.as_bytes(), JsonLimits::WIDEST);
        Ok(self.answers.as_ref().map(read).transpose()?.map(|it| Arc::new(Arguments::new(it))))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalState {
    Pending,
    Approved,
    Denied,
    Spent,
    /// The upstream asked for more input, and the round with this digest may bring it.
    Continuing(Digest),
    Expired,
    Closed(ApprovalCloseReason),
}

/// Why a request became moot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalCloseReason {
    /// The policy came to allow the call, and its agent made it.
    NoLongerNeeded,
    ConnectionEnded,
    ZoneChanged,
    ToolChanged,
    /// The call would no longer make the change that was approved, so a new request took its place.
    NotesChanged,
    /// Its tool came to need more approvers, other ones, or their passkeys.
    PolicyChanged,
    /// A human withdrew the standing approval that it came with.
    Withdrawn,
    /// A human took back its denial.
    TakenBack,
}

impl ApprovalCloseReason {
    /// Why what was asked from `zone` can never run, given its connection as it is now.
    pub fn of_connection(
        snapshot: &ConnectionSnapshot,
        zone: &ZoneName,
        now: Time,
    ) -> Option<Self> {
        if !snapshot.is_live(now) {
            Some(Self::ConnectionEnded)
        } else {
            // A zone that comes from the config can differ between replicas while it is rolled out.
            let connection = &snapshot.connection;
            (connection.zone != *zone && connection.why_zone_is_fixed().is_none())
                .then_some(Self::ZoneChanged)
        }
    }
}

impl ApprovalState {
    /// Whether a human can still approve or withdraw it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

impl Approval {
    /// Expiry needs no write to take effect.
    pub fn state_at(&self, now: Time) -> ApprovalState {
        match self.state {
            ApprovalState::Pending | ApprovalState::Approved | ApprovalState::Continuing(_)
                if self.expires_at <= now =>
            {
                ApprovalState::Expired
            }
            state => state,
        }
    }

    /// Whether no other request can be stored for its action. A denial stands until it expires.
    pub fn blocks_new_request(&self) -> bool {
        matches!(
            self.state,
            ApprovalState::Pending | ApprovalState::Approved | ApprovalState::Denied
        ) && !self.has_lapsed
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.blocks_new_request() && now < self.expires_at
    }

    /// Whether its action stays with the human even where the policy would let it run: they have
    /// decided on it, or its agent has put it to them.
    pub fn overrides_policy(&self, now: Time) -> bool {
        self.is_live(now) && (self.state != ApprovalState::Pending || self.proposal.is_some())
    }

    /// What a denial is found by, while it stands.
    pub fn denied_equivalent(&self) -> Option<Digest> {
        self.equivalent.filter(|_| self.state == ApprovalState::Denied && self.blocks_new_request())
    }

    /// Whether this is a denial that stops an equivalent action, whose own request is `own`. Of two
    /// decisions on such actions, the later holds.
    pub fn denies(&self, own: Option<&Self>, now: Time) -> bool {
        let decided_at = |request: &Self| request.decisions.last().map(|decided| decided.at);
        self.state == ApprovalState::Denied
            && self.is_live(now)
            && own.is_none_or(|own| !own.is_live(now) || decided_at(own) <= decided_at(self))
    }

    /// When [`Self::expire`] is due, if it ever is.
    pub fn expiry_due(&self) -> Option<Time> {
        let is_over = self.has_lapsed
            || matches!(self.state, ApprovalState::Spent | ApprovalState::Closed(_));
        (!is_over).then_some(self.expires_at)
    }

    pub fn closed(self, why: ApprovalCloseReason) -> Self {
        self.moved_to(ApprovalState::Closed(why)).erased()
    }

    pub fn overtaken_by(mut self, call: CallId) -> Self {
        self.runs.push(call);
        self.closed(ApprovalCloseReason::NoLongerNeeded)
    }

    /// What to store over a pending request whose call has come again, if that brings its first
    /// proposal or a demand for an approval of its own.
    pub fn asked_again(&self, proposal: Option<ProposalId>, is_single_use: bool) -> Option<Self> {
        let mut updated = Self { proposal: self.proposal.or(proposal), ..self.clone() };
        updated.requirements.holds.extend(is_single_use.then_some(HoldCause::SingleUse));
        (updated != *self).then(|| updated.moved_to(self.state))
    }

    /// As it is now, to be stored over its spending.
    pub fn unspent(self) -> Self {
        Self { revision: self.revision + 2, ..self }
    }

    pub fn spent_by(mut self, call: CallId) -> Self {
        self.runs.push(call);
        self.moved_to(ApprovalState::Spent).erased()
    }

    /// `held` is needed only if the next round will name the approval and not repeat the arguments.
    pub fn continuing(self, continuation: Digest, held: Option<HeldCall>, until: Time) -> Self {
        Self { held, expires_at: until, ..self.moved_to(ApprovalState::Continuing(continuation)) }
    }

    /// What is left of it once its time is over. Only one that was never used counts as expired.
    pub fn expire(self) -> Self {
        let state = match self.state {
            ApprovalState::Pending | ApprovalState::Approved | ApprovalState::Expired => {
                ApprovalState::Expired
            }
            state @ (ApprovalState::Denied | ApprovalState::Closed(_)) => state,
            ApprovalState::Spent | ApprovalState::Continuing(_) => ApprovalState::Spent,
        };
        Self { has_lapsed: true, ..self.moved_to(state).erased() }
    }

    pub(super) fn moved_to(self, state: ApprovalState) -> Self {
        Self { state, revision: self.revision + 1, ..self }
    }

    pub(super) fn erased(self) -> Self {
        Self { held: None, ..self }
    }
}

/// Without the arguments or a rationale, which must not reach a log.
impl std::fmt::Debug for Approval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Approval({}, {})", self.id, self.state)
    }
}

#[cfg(test)]
mod tests;
