//! The one way to write to the ledger, and the one way to change authority.

use std::sync::Arc;

use async_trait::async_trait;

use super::state_change::{CallStateChange, Change};
use crate::domain::access::AuthorityVersion;
use crate::domain::ledger::Event;
use crate::domain::primitives::TenantName;
use crate::ports::unavailable::{Result, Unavailable};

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
    async fn probe(&self) -> Result<()>;
}

/// The journal as an agent's call sees it. It takes no change of authority.
#[derive(Clone)]
pub struct CallJournal(Arc<dyn Journal>);

impl CallJournal {
    pub fn new(journal: Arc<dyn Journal>) -> Self {
        Self(journal)
    }

    pub async fn commit(&self, commit: CallCommit) -> Result<(), CommitError> {
        self.0.commit(commit.into()).await
    }

    pub async fn probe(&self) -> Result<()> {
        self.0.probe().await
    }
}

#[derive(Debug, Clone)]
pub struct Commit<C = Change> {
    pub tenant: TenantName,
    /// The version of the tenant's authority that this was decided on, if it depends on one.
    pub expected_version: Option<AuthorityVersion>,
    pub changes: Vec<C>,
    pub events: Vec<Event>,
}

pub type CallCommit = Commit<CallStateChange>;

impl From<CallCommit> for Commit {
    fn from(Commit { tenant, expected_version, changes, events }: CallCommit) -> Self {
        Self {
            tenant,
            expected_version,
            changes: changes.into_iter().map(Change::Call).collect(),
            events,
        }
    }
}

impl<C> Commit<C> {
    pub fn of(tenant: &TenantName, event: Event) -> Self {
        Self { events: vec![event], ..Self::empty(tenant) }
    }

    pub fn empty(tenant: &TenantName) -> Self {
        Self { tenant: tenant.clone(), expected_version: None, changes: vec![], events: vec![] }
    }

    pub fn at_version(self, version: AuthorityVersion) -> Self {
        Self { expected_version: Some(version), ..self }
    }

    pub fn with(mut self, change: impl Into<C>) -> Self {
        self.changes.push(change.into());
        self
    }

    /// Adds the changes and events of a commit that has the same tenant and expected version.
    pub fn join(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.events.extend(other.events);
    }

    /// Whether what this was decided on still holds at `version`.
    pub fn applies_at(&self, version: AuthorityVersion) -> bool {
        self.expected_version.is_none_or(|expected| expected == version)
    }

    pub fn is_outcome(&self) -> bool {
        self.events.iter().any(|event| matches!(event, Event::CallFinished { .. }))
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum CommitError {
    /// What the commit was decided on no longer holds. Nothing was written: read and decide again.
    #[error(transparent)]
    Conflict(#[from] Conflict),
    /// The commit may or may not have been written.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    #[error("a connection, a user or a pin changed meanwhile")]
    AuthorityChanged,
    #[error("the record was changed, removed or added by another meanwhile")]
    RecordChanged,
    #[error("a limit was reached meanwhile")]
    LimitReached,
    #[error("the ledger has that entry already")]
    AlreadyRecorded,
}

/// For a commit that any request or replica may make. False if another got there first.
pub fn was_first(committed: Result<(), CommitError>) -> Result<bool> {
    match committed {
        Ok(()) => Ok(true),
        Err(CommitError::Conflict(_)) => Ok(false),
        Err(CommitError::Unavailable(cause)) => Err(cause),
    }
}
