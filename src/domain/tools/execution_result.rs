use serde::{Deserialize, Serialize};

use crate::domain::access::Classification;
use crate::domain::primitives::{NotePath, RawJsonObject};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Ok,
    Error,
    /// The call was dispatched, and nobody can say whether it took effect.
    Unknown,
}

/// What a tool gives back to its caller.
#[derive(Debug)]
pub enum ToolOutput {
    /// A built-in tool's result, which fits its output schema.
    Structured(serde_json::Value),
    /// Why the tool failed, and what to do next.
    Failure(String),
    /// An upstream's `result`.
    Relayed(RawJsonObject),
    /// An upstream's JSON-RPC `error`.
    RelayedError(RawJsonObject),
}

/// What came of running a tool.
#[derive(Debug)]
pub struct ToolExecutionResult {
    pub outcome: Outcome,
    pub output: ToolOutput,
    /// The notes returned or changed.
    pub notes: Vec<(NotePath, Classification)>,
    /// It surely had no effect, for a cause that may pass. Its approval can be used again.
    pub not_run: bool,
}

impl ToolExecutionResult {
    fn new(outcome: Outcome, output: ToolOutput) -> Self {
        Self { outcome, output, notes: Vec::new(), not_run: false }
    }

    pub fn ok(result: serde_json::Value) -> Self {
        Self::new(Outcome::Ok, ToolOutput::Structured(result))
    }

    pub fn failed(why: impl Into<String>) -> Self {
        Self::new(Outcome::Error, ToolOutput::Failure(why.into()))
    }

    pub fn not_run(why: impl Into<String>) -> Self {
        Self { not_run: true, ..Self::failed(why) }
    }

    pub fn unknown(cause: &str) -> Self {
        let why = format!("{cause}. The call may have run: check its effect before you repeat it.");
        Self::new(Outcome::Unknown, ToolOutput::Failure(why))
    }

    pub fn relayed(result: RawJsonObject) -> Self {
        let failed = result.get("isError").is_some_and(|flag| flag.get() == "true");
        let outcome = if failed { Outcome::Error } else { Outcome::Ok };
        Self::new(outcome, ToolOutput::Relayed(result))
    }

    pub fn relayed_error(error: RawJsonObject) -> Self {
        Self::new(Outcome::Error, ToolOutput::RelayedError(error))
    }

    pub fn touching(self, notes: Vec<(NotePath, Classification)>) -> Self {
        Self { notes, ..self }
    }
}
