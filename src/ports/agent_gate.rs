//! What agents may ask. Nothing here approves, issues a credential or changes policy.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::value::RawValue;

use super::{Unavailable, exchange::Exchange};
use crate::domain::{
    action::{Arguments, Door, Target},
    caller::Caller,
    execution::Output,
    id::CallId,
    ledger::receipt::Receipt,
    room::Crowded,
    scope::Scope,
    verdict::{Hold, Refusal, Verdict},
};

/// The use case behind every door.
#[async_trait]
pub trait AgentGate: Send + Sync {
    /// Finds who holds `bearer`, possibly from a snapshot. That is enough to read a request's
    /// body; every other method checks the caller against current authority before it answers.
    async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, Denied>;

    /// Checks the caller afresh. A door calls this before any answer of its own making.
    async fn confirm(&self, caller: &Caller) -> Result<Arc<Caller>, Denied>;

    /// Opens a conversation. Just after a start, it waits a moment for upstreams never seen before,
    /// as many clients list the tools only once.
    async fn greet(&self, caller: &Caller) -> Result<Greeting, Denied>;

    /// The definitions that this caller could use, as MCP lists them, in a stable order.
    async fn list(&self, caller: &Caller, listing: Listing) -> Result<Vec<Arc<RawValue>>, Denied>;

    /// The input schema of a tool that this caller is offered, from a snapshot.
    async fn input_schema(&self, caller: &Caller, tool: &str) -> Option<Arc<serde_json::Value>>;

    /// Decides, records and runs one call. Dropping the future does not stop it being recorded.
    async fn call(&self, caller: Arc<Caller>, request: CallRequest) -> Result<Reply, Denied>;

    /// The receipt of a call that this caller's connection made. Any other id gives `None`.
    async fn receipt(&self, caller: &Caller, call: CallId) -> Result<Option<Receipt>, Denied>;

    /// Whether calls can be recorded now.
    async fn is_ready(&self) -> bool;
}

pub struct Greeting {
    /// Only upstreams have resources, prompts, completion and log messages.
    pub has_upstreams: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Tools,
    Prompts,
    Resources,
    ResourceTemplates,
}

pub struct CallRequest {
    pub door: Door,
    pub target: Target,
    /// For a tool or a prompt, its `arguments`. For a resource, `{uri}`. For a completion,
    /// `{ref, argument}` and any `context`.
    pub arguments: Arc<Arguments>,
    pub exchange: Exchange,
}

/// Why a request did not become a call. None of these has an entry of its own in the ledger.
#[derive(Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Denied {
    Unauthenticated,
    /// The keys of the token's issuer cannot be had, so it is neither good nor bad.
    Unverifiable,
    InsufficientScope(Scope),
    /// There is no such tool, prompt or resource.
    UnknownTarget,
    /// The connection has been refused too often this minute.
    Throttled {
        retry_after: Duration,
    },
    /// The connection or its tenant has its share of what the server can do at once.
    Crowded,
    Unavailable,
}

impl From<Crowded> for Denied {
    fn from(_: Crowded) -> Self {
        Self::Crowded
    }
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
    Held(Hold),
}

impl Reply {
    pub fn verdict(&self) -> Verdict {
        match &self.answer {
            Answer::Ran(_) => Verdict::Allowed,
            Answer::Held(_) => Verdict::ApprovalRequired,
            Answer::Refused(refusal) => refusal.verdict,
        }
    }
}
