use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::domain::primitives::{Digest, Invalid, Json, JsonLimits};
use crate::domain::tools::tool::{Tool, ToolKind};

/// One entry of an upstream's list, as it was sent. Two are equal if they mean the same.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Definition {
    pub raw: Box<RawValue>,
    /// Of the canonical form, so that a change in spacing or key order is no change.
    pub digest: Digest,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Definition {
    /// Returns it with its `key` member: `name`, or for resources `uri` or `uriTemplate`.
    pub fn read(raw: Box<RawValue>, key: &str) -> Result<(String, Self), Invalid> {
        let json = Json::parse(raw.get().as_bytes(), JsonLimits::default())
            .map_err(|fault| Invalid(fault.to_string()))?;
        let name = json.get(key).and_then(Json::as_str).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Invalid(format!("it has no `{key}`")))?;
        Ok((name.to_owned(), Self { digest: Digest::of(json.canonical()), raw }))
    }

    pub fn json(&self) -> Json {
        Json::parse(self.raw.get().as_bytes(), JsonLimits::default()).unwrap_or_default()
    }
}

pub type UpstreamDefinitions = BTreeMap<String, Definition>;

/// All that an upstream lists, under its own names.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UpstreamCatalog {
    pub tools: UpstreamDefinitions,
    pub prompts: UpstreamDefinitions,
    pub resources: UpstreamDefinitions,
    pub templates: UpstreamDefinitions,
    /// It may have resources that it does not list.
    pub serves_resources: bool,
    pub takes_subscriptions: bool,
    /// At most one, so that it is pinned as the others are.
    pub instructions: UpstreamDefinitions,
    /// Entries that were left out, and why: unreadable, or listed twice with different definitions.
    pub faults: Vec<String>,
}

impl UpstreamCatalog {
    /// Whether a call that was decided on `tool` would reach that same definition.
    pub fn still_offers(&self, tool: &Tool) -> bool {
        let definitions = match tool.kind {
            ToolKind::Tool => &self.tools,
            ToolKind::Prompt => &self.prompts,
            ToolKind::Resources | ToolKind::Instructions => return true,
        };
        definitions.get(&tool.own_name).is_some_and(|offered| offered.digest == tool.digest)
    }
}
