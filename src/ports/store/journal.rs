//! The one way to write to the ledger, and the one way to change authority.

use async_trait::async_trait;

use super::oauth::OAuthChange;
use crate::domain::access::AuthorityVersion;
use crate::domain::approvals::{Approval, Proposal, Workflow};
use crate::domain::identity::{Connection, User};
use crate::domain::ledger::Event;
use crate::domain::primitives::{ConnectionId, Digest, TenantName, Time, UpstreamName};
use crate::domain::tools::Quota;
use crate::domain::tools::upstream::Pins;
use crate::ports::unavailable::Unavailable;

#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait Journal: Send + Sync {
    /// Applies the changes and appends the events, together or not at all.
    ///
    /// - `Ok` means durable: a power cut loses none of it.
    /// - A commit that is stale or in conflict fails alone, whatever else was written with it.
    /// - Once queued, a commit goes ahead even if this future is dropped. But one that is still
    ///   queued when its wait has run out is given up, unless it is an outcome.
    /// - One tenant's commits are written in the order in which they were queued.
    /// - The wait is bounded, and a full queue fails at once. Outcomes have room of their own.
    /// - A call has at most one entry of each kind; a second is a conflict.
    async fn commit(&self, commit: Commit) -> Result<(), CommitError>;

    /// Fails if a commit would, as far as can be told without making one.
    async fn probe(&self) -> Result<(), Unavailable>;
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub tenant: TenantName,
    /// The version of the tenant's authority that this was decided on, if it depends on one.
    pub expected_version: Option<AuthorityVersion>,
    pub changes: Vec<Change>,
    pub events: Vec<Event>,
}

impl Commit {
    pub fn of(tenant: &TenantName, event: Event) -> Self {
        Self {
            tenant: tenant.clone(),
            expected_version: None,
            changes: Vec::new(),
            events: vec![event],
        }
    }

    pub fn empty(tenant: &TenantName) -> Self {
        Self {
            tenant: tenant.clone(),
            expected_version: None,
            changes: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn at_version(self, version: AuthorityVersion) -> Self {
        Self { expected_version: Some(version), ..self }
    }

    pub fn with(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    /// Adds the changes and events of a commit that has the same tenant and basis.
    pub fn join(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.events.extend(other.events);
    }

    /// Whether what this was decided on still holds at `version`.
    pub fn applies_at(&self, version: AuthorityVersion) -> bool {
        self.expected_version.is_none_or(|expected_version| expected_version == version)
    }

    pub fn is_outcome(&self) -> bool {
        self.events.iter().any(|event| matches!(event, Event::CallFinished { .. }))
    }
}

#[derive(Debug, Clone)]
pub enum Change {
    /// Adds the connection, or replaces the one with its id.
    Connection(Box<Connection>),
    /// A connection whose name cannot clash, and so whose making bears on no other decision. A
    /// conflict if its credential is taken.
    ProvisionConnection(Box<Connection>),
    /// Adds the user, or replaces the one with that name. It is a conflict if another tenant has it.
    User(Box<User>),
    OAuth(Box<OAuthChange>),
    /// Replaces an upstream's pins.
    Pins(UpstreamName, Pins),
    /// Notes which policy a server now runs with.
    Policy(Digest),
    /// Counts one use at this time. It is a conflict if the quota is used up.
    Use(Quota, Time),
    /// Adds a request. It is a conflict if another holds its action's place, or if its connection
    /// already has `max_pending` pending.
    Request {
        request: Box<Approval>,
        max_pending: u32,
        /// A connection's first request changes [`Caller::has_been_held`](crate::domain::caller::Caller::has_been_held).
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

impl From<OAuthChange> for Change {
    fn from(change: OAuthChange) -> Self {
        Self::OAuth(Box::new(change))
    }
}

impl Change {
    /// Whether this moves the tenant's version on, so that earlier decisions are made again.
    pub fn alters_authority(&self) -> bool {
        match self {
            Self::Connection(_) | Self::User(_) | Self::Pins(..) => true,
            Self::Request { is_first, .. } => *is_first,
            Self::OAuth(change) => change.alters_authority(),
            Self::ProvisionConnection(_)
            | Self::Policy(_)
            | Self::Use(..)
            | Self::Approval(_)
            | Self::Workflow(_)
            | Self::Proposed { .. }
            | Self::Proposal(_) => false,
        }
    }

    /// Whether this takes a call's arguments out of the database.
    pub fn erases(&self) -> bool {
        match self {
            Self::Approval(approval) => approval.held.is_none(),
            Self::Proposal(proposal) => proposal.revision > 0,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum CommitError {
    /// What the commit was decided on no longer holds. Nothing was written: read and decide again.
    #[error("the state changed meanwhile")]
    Conflict,
    /// The commit may or may not have been written.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}
