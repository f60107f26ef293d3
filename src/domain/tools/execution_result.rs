use std::mem;

use serde::{Deserialize, Serialize};

use super::action::Action;
use crate::domain::access::{Classification, HandedData, MarkKind, MarkSource};
use crate::domain::primitives::{NotePath, RawJsonObject};
use crate::domain::secrets::SecretDetector;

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
    /// The same, and a picture or a file as a block of MCP content.
    WithContent(serde_json::Value, serde_json::Value),
    /// Why the tool failed, and what to do next.
    Failure(String),
    /// An upstream's `result`.
    Relayed(RawJsonObject),
    /// An upstream's JSON-RPC `error`.
    RelayedError(RawJsonObject),
}

impl ToolOutput {
    /// A built-in tool's result is left alone, as a note that holds a secret is confidential instead.
    fn redact(&mut self, secrets: &SecretDetector) {
        match self {
            Self::Structured(_) | Self::WithContent(..) => {}
            Self::Failure(why) => *why = secrets.redact(why).unwrap_or_else(|| mem::take(why)),
            Self::Relayed(members) | Self::RelayedError(members) => secrets.redact_members(members),
        }
    }

    fn holds_a_secret(&self, secrets: &SecretDetector) -> bool {
        match self {
            Self::Structured(_) | Self::WithContent(..) => false,
            Self::Failure(why) => secrets.find(why.as_bytes()).is_some(),
            Self::Relayed(members) | Self::RelayedError(members) => {
                secrets.find_in_json(members).is_some()
            }
        }
    }

    /// The resources that a tool's result links to or embeds.
    pub fn linked_resources(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Block {
            uri: Option<String>,
            resource: Option<Box<Block>>,
        }
        let Self::Relayed(members) = self else { return Vec::new() };
        let content = members.get("content").filter(|content| content.get().contains(r#""uri""#));
        let blocks: Option<Vec<Block>> = content.and_then(|it| serde_json::from_str(it.get()).ok());
        blocks
            .into_iter()
            .flatten()
            .filter_map(|block| block.uri.or_else(|| block.resource?.uri))
            .collect()
    }

    /// How much there is to search for secrets.
    pub fn relayed_bytes(&self) -> usize {
        let (Self::Relayed(members) | Self::RelayedError(members)) = self else { return 0 };
        members.values().map(|value| value.get().len()).sum()
    }
}

/// What came of running a tool.
#[derive(Debug)]
pub struct ToolExecutionResult {
    pub outcome: Outcome,
    pub output: ToolOutput,
    /// The notes returned or changed.
    pub notes: Vec<(NotePath, Classification)>,
    /// The marks that this very result calls for, beside those of its tool.
    pub handed: HandedData,
    /// It surely had no effect, for a cause that may pass. Its approval can be used again.
    pub not_run: bool,
}

impl ToolExecutionResult {
    fn new(outcome: Outcome, output: ToolOutput) -> Self {
        Self { outcome, output, notes: Vec::new(), handed: HandedData::new(), not_run: false }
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

    /// A secret in it is redacted, or else is confidential data that the caller is handed.
    pub fn screened_for(mut self, Action { caller, tool, .. }: &Action) -> Self {
        let Some(secrets) = &tool.policy.secrets else { return self };
        if !caller.may_hold(Classification::Confidential) {
            self.output.redact(secrets);
        } else if tool.policy.flow.tracks(MarkKind::Confidential)
            && self.output.holds_a_secret(secrets)
        {
            self.handed
                .entry(MarkKind::Confidential)
                .or_insert(MarkSource::Tool(tool.name.clone()));
        }
        self
    }

    pub fn handing(self, handed: HandedData) -> Self {
        Self { handed, ..self }
    }
}
