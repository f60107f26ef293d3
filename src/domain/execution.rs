use serde::{Deserialize, Serialize};

use super::{classification::Classification, json::RawObject, note::path::NotePath};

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
pub enum Output {
    /// A built-in tool's result, which fits its output schema.
    Structured(serde_json::Value),
    /// Why the tool failed, and what to do next.
    Failure(String),
    /// An upstream's `result`.
    Relayed(RawObject),
    /// An upstream's JSON-RPC `error`.
    RelayedError(RawObject),
}

/// What came of running a tool.
#[derive(Debug)]
pub struct Execution {
    pub outcome: Outcome,
    pub output: Output,
    /// The notes returned or changed.
    pub notes: Vec<(NotePath, Classification)>,
}

impl Execution {
    pub fn ok(result: serde_json::Value) -> Self {
        Self { outcome: Outcome::Ok, output: Output::Structured(result), notes: Vec::new() }
    }

    pub fn failed(why: impl Into<String>) -> Self {
        Self { outcome: Outcome::Error, output: Output::Failure(why.into()), notes: Vec::new() }
    }

    pub fn unknown(cause: &str) -> Self {
        let why = format!("{cause}. The call may have run: check its effect before you repeat it.");
        Self { outcome: Outcome::Unknown, output: Output::Failure(why), notes: Vec::new() }
    }

    pub fn relayed(result: RawObject) -> Self {
        let failed = result.get("isError").is_some_and(|flag| flag.get() == "true");
        let outcome = if failed { Outcome::Error } else { Outcome::Ok };
        Self { outcome, output: Output::Relayed(result), notes: Vec::new() }
    }

    pub fn relayed_error(error: RawObject) -> Self {
        Self { outcome: Outcome::Error, output: Output::RelayedError(error), notes: Vec::new() }
    }

    pub fn touching(self, notes: Vec<(NotePath, Classification)>) -> Self {
        Self { notes, ..self }
    }
}
