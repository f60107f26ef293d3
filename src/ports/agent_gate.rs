//! What agents may ask. Nothing here approves, issues a credential or changes policy.

use std::sync::Arc;

use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{
    action::{Arguments, Door},
    caller::Caller,
    execution::Output,
    id::CallId,
    scope::Scope,
    tool::Tool,
    verdict::{Refusal, Verdict},
};

/// The use case behind every door.
#[async_trait]
pub trait AgentGate: Send + Sync {
    /// Finds who holds `bearer`, possibly from a snapshot. That is enough to read a request's
    /// body; every other method checks the caller against current authority before it answers.
    async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, Denied>;

    /// Checks the caller afresh. A door calls this before any answer of its own making.
    async fn confirm(&self, caller: &Caller) -> Result<Arc<Caller>, Denied>;

    /// The tools that this caller could use.
    async fn tools(&self, caller: &Caller) -> Result<Vec<Arc<Tool>>, Denied>;

    /// Decides, records and runs one call. Dropping the future does not stop it being recorded.
    async fn call(&self, caller: Arc<Caller>, request: CallRequest) -> Result<Reply, Denied>;

    /// Whether calls can be recorded now.
    async fn is_ready(&self) -> bool;
}

pub struct CallRequest {
    pub door: Door,
    pub tool: String,
    pub arguments: Arc<Arguments>,
}

/// Why a request did not become a call. None of these is in the ledger.
#[derive(Debug)]
pub enum Denied {
    Unauthenticated,
    InsufficientScope(Scope),
    UnknownTool,
    Unavailable,
}

impl From<Unavailable> for Denied {
    fn from(_: Unavailable) -> Self {
        Self::Unavailable
    }
}

#[derive(Debug)]
pub struct Reply {
    pub call: CallId,
    /// Whether the ledger holds an entry for this call.
    pub recorded: bool,
    pub answer: Answer,
}

#[derive(Debug)]
pub enum Answer {
    Ran(Output),
    Refused(Refusal),
}

impl Reply {
    pub fn verdict(&self) -> Verdict {
        match &self.answer {
            Answer::Ran(_) => Verdict::Allowed,
            Answer::Refused(refusal) => refusal.verdict,
        }
    }
}
