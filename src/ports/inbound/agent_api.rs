//! What agents may ask. Nothing here approves, issues a credential or changes policy.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use crate::domain::access::Scope;
use crate::domain::approvals::HoldNotice;
use crate::domain::identity::Caller;
use crate::domain::ledger::{NoReceipt, Receipt};
use crate::domain::limits::Overloaded;
use crate::domain::primitives::CallId;
use crate::domain::tools::{Arguments, CallTarget, Door, Refusal, ToolOutput, Verdict};
use crate::ports::tools::CallContext;
use crate::ports::unavailable::Unavailable;

/// The use case behind every door.
#[async_trait]
pub trait AgentApi: Send + Sync {
    /// Finds who holds `bearer`, possibly from a snapshot. That is enough to read a request's
    /// body; every other method checks the caller against current authority before it answers.
    async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, CallError>;

    /// Checks the caller afresh. A door calls this before any answer of its own making.
    async fn confirm(&self, caller: &Caller) -> Result<Arc<Caller>, CallError>;

    /// Opens a conversation. Just after a start, it waits a moment for upstreams never seen before,
    /// as many clients list the tools only once.
    async fn initialize(&self, caller: &Caller) -> Result<ServerFeatures, CallError>;

    /// The definitions that this caller could use, as MCP lists them, in a stable order.
    async fn list(
        &self,
        caller: &Caller,
        listing: ListKind,
    ) -> Result<Vec<Arc<RawValue>>, CallError>;

    /// The input schema of a tool that this caller is offered, from a snapshot.
    async fn input_schema(&self, caller: &Caller, tool: &str) -> Option<Arc<serde_json::Value>>;

    /// Decides, records and runs one call. Dropping the future does not stop it being recorded.
    async fn call(&self, caller: Arc<Caller>, request: CallRequest)
    -> Result<CallReply, CallError>;

    /// The receipt of a call that this caller's connection made. Any other id is unknown, or pruned.
    async fn receipt(
        &self,
        caller: &Caller,
        call: CallId,
    ) -> Result<Result<Receipt, NoReceipt>, CallError>;

    /// Whether calls can be recorded now.
    async fn is_ready(&self) -> bool;

    /// Set when the server begins to stop.
    fn stopping(&self) -> CancellationToken;
}

pub struct ServerFeatures {
    /// Only upstreams have resources, prompts, completion and log messages.
    pub has_upstreams: bool,
    /// Whether an upstream that the caller may use tells of changes to its resources.
    pub has_subscriptions: bool,
    /// Those that the caller may have, each after its upstream's name and prefix.
    pub instructions: Vec<(String, String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    ResourceTemplates,
}

pub struct CallRequest {
    pub door: Door,
    pub target: CallTarget,
    /// For a tool or a prompt, its `arguments`. For a resource, `{uri}`. For a completion,
    /// `{ref, argument}` and any `context`.
    pub arguments: Arc<Arguments>,
    pub context: CallContext,
}

/// Why a request did not become a call. None of these has an entry of its own in the ledger.
#[derive(Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum CallError {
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
    #[strum(serialize = "crowded")]
    Overloaded,
    Unavailable,
}

impl From<Overloaded> for CallError {
    fn from(_: Overloaded) -> Self {
        Self::Overloaded
    }
}

impl From<Unavailable> for CallError {
    fn from(_: Unavailable) -> Self {
        Self::Unavailable
    }
}

#[derive(Debug)]
pub struct CallReply {
    pub call: CallId,
    /// Whether the ledger holds an entry for this call.
    pub recorded: bool,
    pub answer: CallResult,
    /// What the marks that this call set mean for its caller.
    pub notice: Option<String>,
}

#[derive(Debug)]
pub enum CallResult {
    Ran(ToolOutput),
    Refused(Refusal),
    Held(HoldNotice),
}

impl CallReply {
    pub fn verdict(&self) -> Verdict {
        match &self.answer {
            CallResult::Ran(_) => Verdict::Allowed,
            CallResult::Held(_) => Verdict::ApprovalRequired,
            CallResult::Refused(refusal) => refusal.verdict,
        }
    }
}
