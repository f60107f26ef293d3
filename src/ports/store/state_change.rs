//! What a commit can change beside the ledger.

use super::oauth::OAuthChange;
use super::upstream_logins::{LoginPlace, SealedLogin};
use crate::domain::access::Mark;
use crate::domain::approvals::{Approval, Proposal, StandingApproval, Workflow};
use crate::domain::identity::{Connection, PersonLimits, User};
use crate::domain::primitives::{ApprovalId, ConnectionId, Digest, Principal, Time, UpstreamName};
use crate::domain::tools::Quota;
use crate::domain::tools::upstream::Pins;

/// Any change. Only the use cases for humans and for credentials can commit one.
#[derive(Debug, Clone)]
pub enum Change {
    Call(CallStateChange),
    /// Adds the connection, or replaces the one with its id.
    Connection(Box<Connection>),
    /// A connection whose name cannot clash, and so whose making bears on no other decision. A
    /// conflict if its credential is taken.
    ProvisionConnection(Box<Connection>),
    /// Adds the user, or replaces the one with that name.
    User(Box<User>),
    PersonLimits(Principal, Box<PersonLimits>),
    OAuth(Box<OAuthChange>),
    /// Replaces an upstream's pins.
    Pins(UpstreamName, Pins),
    /// Adds a standing approval.
    Standing(Box<StandingApproval>),
    /// Notes which policy a server now runs with.
    Policy(Digest),
    /// Prunes the entries below this index. It is a conflict if they are pruned already.
    Prune(u64),
    /// Lifts a connection's marks. It is a conflict if there are none.
    LiftMarks(ConnectionId),
    /// Adds a login at an upstream, in place of any that its account had.
    Login(LoginPlace, SealedLogin),
    /// Removes the login with this id. It is a conflict if there is none.
    Logout(Digest),
}

/// The changes that an agent's call can lead to.
#[derive(Debug, Clone)]
pub enum CallStateChange {
    /// Counts one use at this time. It is a conflict if the quota is used up.
    Use(Quota, Time),
    /// Counts one use of a standing approval. It is a conflict if that is used up, over or withdrawn.
    UseStanding(ApprovalId, Time),
    /// Takes back the use by a call that did not run.
    ReturnStandingUse(ApprovalId),
    /// Stores it as withdrawn. It is a conflict if it is withdrawn already.
    WithdrawStanding(Box<StandingApproval>),
    /// Adds a mark that lapses at this time. It is a conflict if the connection has one of its kind.
    SetMark(ConnectionId, Box<Mark>, Time),
    /// Keeps any marks that the connection has until this time at least.
    RenewMarks(ConnectionId, Time),
    /// Lifts them. It is a conflict unless they have lapsed by this time.
    ExpireMarks(ConnectionId, Time),
    /// Adds a request. It is a conflict if another blocks its action, or if its connection already
    /// has `max_pending` pending. A connection's first request changes `Caller::has_been_held`.
    Request {
        request: Box<Approval>,
        max_pending: u32,
        is_first: bool,
    },
    /// Adds a proposal. It is a conflict if that is ready, and its connection's weigh `max_ready`.
    Proposed {
        proposal: Box<Proposal>,
        connection: ConnectionId,
        max_ready: u32,
        now: Time,
    },
    /// This and the next two are each a conflict unless the revision before it, if any, is the
    /// one stored.
    Approval(Box<Approval>),
    Workflow(Box<Workflow>),
    Proposal(Box<Proposal>),
}

impl From<CallStateChange> for Change {
    fn from(change: CallStateChange) -> Self {
        Self::Call(change)
    }
}

impl From<OAuthChange> for Change {
    fn from(change: OAuthChange) -> Self {
        Self::OAuth(Box::new(change))
    }
}

impl Change {
    /// Whether this moves the tenant's version on, so that earlier decisions are made again.
    pub fn alters_authority(&self) -> bool {
        match self {
            Self::Connection(_)
            | Self::User(_)
            | Self::PersonLimits(..)
            | Self::Pins(..)
            | Self::LiftMarks(_) => true,
            Self::Call(change) => matches!(
                change,
                CallStateChange::Request { is_first: true, .. }
                    | CallStateChange::SetMark(..)
                    | CallStateChange::ExpireMarks(..)
            ),
            Self::OAuth(change) => change.alters_authority(),
            Self::ProvisionConnection(_)
            | Self::Standing(_)
            | Self::Policy(_)
            | Self::Prune(_)
            | Self::Login(..)
            | Self::Logout(_) => false,
        }
    }

    /// Whether this takes a call's arguments out of the database.
    pub fn erases(&self) -> bool {
        match self {
            Self::Call(CallStateChange::Approval(approval)) => approval.held.is_none(),
            Self::Call(CallStateChange::Proposal(proposal)) => proposal.revision > 0,
            _ => false,
        }
    }
}
