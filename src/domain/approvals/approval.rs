//! One human's decision on one action.
//!
//! ```text
//! Pending ──> Approved ──> Spent <──> Continuing
//!    └──> Denied <──┘      (a pending, approved or continuing one can also lapse: Expired)
//! ```
//!
//! An open one is Closed once it is moot, and a spent one goes back if its call could not be sent.

use std::{str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::domain::identity::ConnectionSnapshot;
use crate::domain::notes::ChangeDigest;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Digest, Invalid, Json, JsonError, JsonLimits, Principal,
    ProposalId, Time, ZoneName,
};
use crate::domain::tools::{Action, Arguments, CallTarget};

const MAX_RATIONALE_CHARACTERS: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct ApprovalPolicy {
    pub ttl: Duration,
    /// How long a held call stays open for a decision.
    pub wait: Duration,
    /// For each connection.
    pub max_pending: u32,
    /// For each connection.
    pub workflows_per_day: u32,
}

impl Default for ApprovalPolicy {
    fn default() -> Self {
        Self {
            ttl: Duration::from_secs(3600),
            wait: Duration::ZERO,
            max_pending: 100,
            workflows_per_day: 1000,
        }
    }
}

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
    pub decisions: Vec<RecordedDecision>,
    /// The call that spent it, and any that continued that one.
    pub runs: Vec<CallId>,
    /// The change to the notes that its human was shown, or else the one that it would have made
    /// when it was asked. This and `equivalent` are `None` in a request that version 0.1.0 stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeDigest>,
    /// Its [`equivalence_digest`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equivalent: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<ApprovalId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HeldCall {
    pub target: CallTarget,
    /// In canonical form.
    pub arguments: String,
}

impl HeldCall {
    pub fn of(target: CallTarget, action: &Action) -> Self {
        Self { target, arguments: action.arguments.canonical().to_owned() }
    }

    /// They were within the limits when they came, whatever the limits are now.
    pub fn read_arguments(&self) -> Result<Arguments, JsonError> {
        Json::parse(self.arguments.as_bytes(), JsonLimits::WIDEST).map(Arguments::new)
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
    Closed(CloseReason),
}

/// Why a request became moot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CloseReason {
    /// The policy came to allow the call, and its agent made it.
    NoLongerNeeded,
    ConnectionEnded,
    ZoneChanged,
    ToolChanged,
    /// The call would no longer make the change that was approved, so a new request took its place.
    NotesChanged,
}

impl ApprovalState {
    /// Whether a human can still approve or withdraw it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ApprovalChoice {
    Approve,
    Deny,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedDecision {
    pub choice: ApprovalChoice,
    pub by: Principal,
    pub at: Time,
    pub rationale: Option<Rationale>,
    /// How many of the agent's claims there were to see: see `AgentJustification::count`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims_seen: Option<usize>,
}

/// For other humans. It reaches neither the ledger nor the agent.
#[derive(Clone, PartialEq, Serialize, serde_with::DeserializeFromStr)]
pub struct Rationale(String);

impl Rationale {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Rationale {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.chars().count() > MAX_RATIONALE_CHARACTERS {
            return Err(Invalid(format!(
                "a rationale has at most {MAX_RATIONALE_CHARACTERS} characters"
            )));
        }
        Ok(Self(text.to_owned()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecisionError {
    #[error("that digest is not this request's; look at the request again")]
    OtherDigest,
    #[error("the request is already {0}")]
    Already(ApprovalState),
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

    /// Why an open request can never run, given its connection as it is now.
    pub fn why_moot(&self, snapshot: &ConnectionSnapshot, now: Time) -> Option<CloseReason> {
        if !snapshot.is_live(now) {
            Some(CloseReason::ConnectionEnded)
        } else {
            // A zone that comes from the config can differ between replicas while it is rolled out.
            let connection = &snapshot.connection;
            (connection.zone != self.zone && connection.why_zone_is_fixed().is_none())
                .then_some(CloseReason::ZoneChanged)
        }
    }

    /// When [`Self::expire`] is due, if it ever is.
    pub fn expiry_due(&self) -> Option<Time> {
        let is_over = self.has_lapsed
            || matches!(self.state, ApprovalState::Spent | ApprovalState::Closed(_));
        (!is_over).then_some(self.expires_at)
    }

    /// Approving needs the digest that was shown. Denying withdraws an approval that is not yet
    /// spent. Either starts a fresh `ttl`, so that the agent has time to hear of it.
    pub fn decided(
        self,
        decided: RecordedDecision,
        shown: Option<Digest>,
        ttl: Duration,
    ) -> Result<Self, DecisionError> {
        if shown
            .map_or(decided.choice == ApprovalChoice::Approve, |shown| shown != self.action_digest)
        {
            return Err(DecisionError::OtherDigest);
        }
        let mut next = match (self.state_at(decided.at), decided.choice) {
            (ApprovalState::Pending, ApprovalChoice::Approve) => self.now(ApprovalState::Approved),
            (ApprovalState::Pending | ApprovalState::Approved, ApprovalChoice::Deny) => {
                self.now(ApprovalState::Denied).erased()
            }
            (ApprovalState::Continuing(_), _) => {
                return Err(DecisionError::Already(ApprovalState::Spent));
            }
            (state, _) => return Err(DecisionError::Already(state)),
        };
        next.expires_at = decided.at.plus(ttl);
        next.decisions.push(decided);
        Ok(next)
    }

    pub fn closed(self, why: CloseReason) -> Self {
        self.now(ApprovalState::Closed(why)).erased()
    }

    pub fn overtaken_by(mut self, call: CallId) -> Self {
        self.runs.push(call);
        self.closed(CloseReason::NoLongerNeeded)
    }

    pub fn with_proposal(self, proposal: ProposalId) -> Self {
        Self { proposal: Some(proposal), revision: self.revision + 1, ..self }
    }

    /// As it is now, to be stored over its spending.
    pub fn unspent(self) -> Self {
        Self { revision: self.revision + 2, ..self }
    }

    pub fn spent_by(mut self, call: CallId) -> Self {
        self.runs.push(call);
        self.now(ApprovalState::Spent).erased()
    }

    /// `held` is needed only if the next round will name the approval and not repeat the arguments.
    pub fn continuing(self, continuation: Digest, held: Option<HeldCall>, until: Time) -> Self {
        Self { held, expires_at: until, ..self.now(ApprovalState::Continuing(continuation)) }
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
        Self { has_lapsed: true, ..self.now(state).erased() }
    }

    fn now(self, state: ApprovalState) -> Self {
        Self { state, revision: self.revision + 1, ..self }
    }

    fn erased(self) -> Self {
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
