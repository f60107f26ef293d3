//! One human's decision on one action.
//!
//! ```text
//! Pending ──> Approved ──> Spent <──> Continuing
//!    └──> Denied <──┘      (a pending, approved or continuing one can also lapse: Expired)
//! ```
//!
//! An open one is Closed once it is moot, and a spent one goes back if its call could not be sent.

mod digest;

use std::{str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

pub use self::digest::{action_digest, equivalence_digest};
use super::{
    Invalid,
    action::{Action, Arguments, Target},
    caller::Authority,
    digest::Digest,
    id::{ApprovalId, CallId, ConnectionId, ProposalId},
    json::{Json, JsonError, JsonLimits},
    name::{Principal, ZoneName},
    note::change::ChangeDigest,
    time::Time,
};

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
    pub state: State,
    /// Its time is over, and that has been stored.
    pub has_lapsed: bool,
    pub decisions: Vec<Decided>,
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
    pub target: Target,
    /// In canonical form.
    pub arguments: String,
}

impl HeldCall {
    pub fn of(target: Target, action: &Action) -> Self {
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
pub enum State {
    Pending,
    Approved,
    Denied,
    Spent,
    /// The upstream asked for more input, and the round with this digest may bring it.
    Continuing(Digest),
    Expired,
    Closed(Closing),
}

/// Why a request became moot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Closing {
    /// The policy came to allow the call, and its agent made it.
    NoLongerNeeded,
    ConnectionEnded,
    ZoneChanged,
    ToolChanged,
    /// The call would no longer make the change that was approved, so a new request took its place.
    NotesChanged,
}

impl State {
    /// Whether a human can still approve or withdraw it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Choice {
    Approve,
    Deny,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Decided {
    pub choice: Choice,
    pub by: Principal,
    pub at: Time,
    pub rationale: Option<Rationale>,
    /// How many of the agent's claims there were to see: see [`super::docket::Claims::count`].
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
pub enum Undecidable {
    #[error("that digest is not this request's; look at the request again")]
    OtherDigest,
    #[error("the request is already {0}")]
    Already(State),
}

impl Approval {
    /// Expiry needs no write to take effect.
    pub fn state_at(&self, now: Time) -> State {
        match self.state {
            State::Pending | State::Approved | State::Continuing(_) if self.expires_at <= now => {
                State::Expired
            }
            state => state,
        }
    }

    /// Whether no other request can be stored for its action. A denial stands until it expires.
    pub fn holds_its_place(&self) -> bool {
        matches!(self.state, State::Pending | State::Approved | State::Denied) && !self.has_lapsed
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.holds_its_place() && now < self.expires_at
    }

    /// Whether its action stays with the human even where the policy would let it run: they have
    /// decided on it, or its agent has put it to them.
    pub fn binds(&self, now: Time) -> bool {
        self.is_live(now) && (self.state != State::Pending || self.proposal.is_some())
    }

    /// What a denial is found by, while it stands.
    pub fn denied_equivalent(&self) -> Option<Digest> {
        self.equivalent.filter(|_| self.state == State::Denied && self.holds_its_place())
    }

    /// Whether this is a denial that stops an equivalent action, whose own request is `own`. Of two
    /// decisions on such actions, the later holds.
    pub fn denies(&self, own: Option<&Self>, now: Time) -> bool {
        let decided_at = |request: &Self| request.decisions.last().map(|decided| decided.at);
        self.state == State::Denied
            && self.is_live(now)
            && own.is_none_or(|own| !own.is_live(now) || decided_at(own) <= decided_at(self))
    }

    /// Why an open request can never run, given its connection as it is now.
    pub fn why_moot(&self, authority: &Authority, now: Time) -> Option<Closing> {
        if !authority.is_live(now) {
            Some(Closing::ConnectionEnded)
        } else {
            // A zone that comes from the config can differ between replicas while it is rolled out.
            let connection = &authority.connection;
            (connection.zone != self.zone && connection.why_zone_is_fixed().is_none())
                .then_some(Closing::ZoneChanged)
        }
    }

    /// When [`Self::lapsed`] is due, if it ever is.
    pub fn lapses_at(&self) -> Option<Time> {
        let is_over = self.has_lapsed || matches!(self.state, State::Spent | State::Closed(_));
        (!is_over).then_some(self.expires_at)
    }

    /// Approving needs the digest that was shown. Denying withdraws an approval that is not yet
    /// spent. Either starts a fresh `ttl`, so that the agent has time to hear of it.
    pub fn decided(
        self,
        decided: Decided,
        shown: Option<Digest>,
        ttl: Duration,
    ) -> Result<Self, Undecidable> {
        if shown.map_or(decided.choice == Choice::Approve, |shown| shown != self.action_digest) {
            return Err(Undecidable::OtherDigest);
        }
        let mut next = match (self.state_at(decided.at), decided.choice) {
            (State::Pending, Choice::Approve) => self.now(State::Approved),
            (State::Pending | State::Approved, Choice::Deny) => self.now(State::Denied).erased(),
            (State::Continuing(_), _) => return Err(Undecidable::Already(State::Spent)),
            (state, _) => return Err(Undecidable::Already(state)),
        };
        next.expires_at = decided.at.plus(ttl);
        next.decisions.push(decided);
        Ok(next)
    }

    pub fn closed(self, why: Closing) -> Self {
        self.now(State::Closed(why)).erased()
    }

    pub fn overtaken_by(mut self, call: CallId) -> Self {
        self.runs.push(call);
        self.closed(Closing::NoLongerNeeded)
    }

    pub(super) fn with_proposal(self, proposal: ProposalId) -> Self {
        Self { proposal: Some(proposal), revision: self.revision + 1, ..self }
    }

    /// As it is now, to be stored over its spending.
    pub(super) fn unspent(self) -> Self {
        Self { revision: self.revision + 2, ..self }
    }

    pub(super) fn spent_by(mut self, call: CallId) -> Self {
        self.runs.push(call);
        self.now(State::Spent).erased()
    }

    /// `held` is needed only if the next round will name the approval and not repeat the arguments.
    pub fn continuing(self, round: Digest, held: Option<HeldCall>, until: Time) -> Self {
        Self { held, expires_at: until, ..self.now(State::Continuing(round)) }
    }

    /// What is left of it once its time is over. Only one that was never used counts as expired.
    pub fn lapsed(self) -> Self {
        let state = match self.state {
            State::Pending | State::Approved | State::Expired => State::Expired,
            state @ (State::Denied | State::Closed(_)) => state,
            State::Spent | State::Continuing(_) => State::Spent,
        };
        Self { has_lapsed: true, ..self.now(state).erased() }
    }

    fn now(self, state: State) -> Self {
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
