use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;

use super::exposure::ToolExposure;
use super::policy::{EffectivePolicy, Policy, Risk};
use super::schema::InputSchema;
use crate::domain::access::{Classification, Grant, HandedData, MarkKind, MarkSource, Scope};
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, Invalid, Json, JsonLimits, UpstreamName};

/// Arguments by which a caller might claim an origin. Built-in tools accept and ignore them.
pub const ORIGIN_CLAIMS: [&str; 5] = ["origin", "harness", "principal", "zone", "tenant"];
const BUILT_IN_TIMEOUT: Duration = Duration::from_secs(60);

/// Which part of the server runs a tool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ToolSourceId {
    Brain,
    Held,
    Guardian,
    Upstream(UpstreamName),
}

impl ToolSourceId {
    /// Whether its tools act themselves, rather than keep track of calls to other tools.
    pub fn acts(&self) -> bool {
        matches!(self, Self::Brain | Self::Upstream(_))
    }
}

impl std::fmt::Display for ToolSourceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Brain | Self::Held | Self::Guardian => f.write_str("built in"),
            Self::Upstream(name) => name.fmt(f),
        }
    }
}

/// An upstream's prompts and resources are governed as tools are, so they are entries too.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Tool,
    Prompt,
    /// All of one upstream's resources. Their addresses are data, and come as an argument.
    Resources,
    /// What an upstream tells every model as a conversation opens. Nothing calls it.
    Instructions,
}

impl ToolKind {
    pub fn scope(self) -> Scope {
        match self {
            Self::Tool | Self::Instructions => Scope::Tools,
            Self::Prompt | Self::Resources => Scope::Resources,
        }
    }
}

/// An entry in the registry.
#[derive(Debug)]
pub struct Tool {
    /// What policy matches and the ledger records: `files_read`, `files_prompts/review` or
    /// `files_resources/read`. For a tool it is also the name that callers use.
    pub name: String,
    /// What its source calls it.
    pub own_name: String,
    pub kind: ToolKind,
    pub source: ToolSourceId,
    /// The definition as callers are shown it.
    pub listing: Arc<RawValue>,
    pub digest: Digest,
    /// False if this definition is new or changed, and no human has accepted it.
    pub is_pinned: bool,
    pub schema: InputSchema,
    pub policy: EffectivePolicy,
    pub exposure: ToolExposure,
    pub timeout: Duration,
}

impl Tool {
    /// Reads a JSON array of MCP tool definitions.
    pub fn built_in(
        source: &ToolSourceId,
        definitions: &str,
        policy: &Policy,
    ) -> Result<Vec<Self>, Invalid> {
        let definitions: Vec<Box<RawValue>> = serde_json::from_str(definitions)
            .map_err(|_| Invalid::new("the built-in tools are not a JSON array"))?;
        definitions
            .iter()
            .map(|definition| Self::one_built_in(source, definition, policy))
            .collect()
    }

    fn one_built_in(
        source: &ToolSourceId,
        definition: &RawValue,
        policy: &Policy,
    ) -> Result<Self, Invalid> {
        let incomplete = || Invalid::new("a built-in tool lacks a name or an input schema");
        let definition = Json::parse(definition.get().as_bytes(), JsonLimits::default())
            .map_err(|_| incomplete())?;
        let name = definition.get("name").and_then(Json::as_str).ok_or_else(incomplete)?;
        let mut schema = definition.get("inputSchema").ok_or_else(incomplete)?.to_value();
        let required =
            schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        let properties =
            schema.get_mut("properties").and_then(Value::as_object_mut).ok_or_else(incomplete)?;
        let optional =
            properties.iter_mut().filter(|(name, _)| !required.contains(&name.as_str().into()));
        optional.for_each(|(_, property)| allow_null(property));
        properties.extend(ORIGIN_CLAIMS.map(|claim| (claim.to_owned(), Value::Bool(true))));
        let listing = serde_json::value::to_raw_value(&definition).map_err(|_| incomplete())?;
        // Any agent may propose or ask. What it then runs is judged by its own risk.
        let risk = match source {
            ToolSourceId::Held | ToolSourceId::Guardian => Risk::Read,
            _ => Risk::annotated(&definition).unwrap_or(Risk::Destructive),
        };
        Ok(Self {
            name: name.to_owned(),
            own_name: name.to_owned(),
            kind: ToolKind::Tool,
            source: source.clone(),
            digest: Digest::of(listing.get()),
            listing: listing.into(),
            is_pinned: true,
            schema: InputSchema::new(schema),
            policy: policy.effective_for(name, risk, Classification::Public),
            exposure: ToolExposure::BUILT_IN,
            timeout: BUILT_IN_TIMEOUT,
        })
    }

    /// Prompts and resources have no annotations, so their upstream's zone speaks for them.
    pub fn sends(&self) -> bool {
        let stays =
            self.kind != ToolKind::Tool && self.exposure.clearance == Classification::Confidential;
        self.policy.sends.unwrap_or(self.exposure.is_open && !stays)
    }

    pub fn changes_an_upstream(&self) -> bool {
        matches!(self.source, ToolSourceId::Upstream(_)) && self.policy.risk != Risk::Read
    }

    /// What any of its results counts as, whatever that holds.
    pub fn hands_over(&self) -> HandedData {
        let is_untrusted = self.policy.untrusted.unwrap_or(self.exposure.is_open);
        let kinds =
            [MarkKind::of(self.policy.classification), is_untrusted.then_some(MarkKind::Untrusted)];
        let kinds = kinds.into_iter().flatten();
        let tracked = kinds.filter(|kind| self.source.acts() && self.policy.flow.tracks(*kind));
        tracked.map(|kind| (kind, MarkSource::Tool(self.name.clone()))).collect()
    }
}

/// Some clients send `null` for an argument that they leave out.
fn allow_null(property: &mut Value) {
    if let Some(kind) = property.get_mut("type").filter(|kind| kind.is_string()) {
        *kind = Value::Array(vec![kind.take(), "null".into()]);
    }
    if let Some(Value::Array(choices)) = property.get_mut("enum") {
        choices.push(Value::Null);
    }
}

/// Whether any call of `tool` by this caller could pass. Other tools are left out of its lists.
pub fn is_offered(caller: &Caller, tool: &Tool) -> bool {
    !tool.policy.forbidden
        && tool.is_pinned
        && caller.may_hold(tool.policy.classification)
        && grant_for(caller, tool).allowed != Some(false)
}

/// The connection's own grant for a tool. Under a profile it can only narrow, as a person's always does.
pub fn grant_for(caller: &Caller, Tool { name, policy, .. }: &Tool) -> Grant {
    let narrowing =
        |grant: Grant| grant.restrictions(policy.autonomy_floor, policy.max_calls_per_hour);
    let own = caller.connection().grants.for_tool(name);
    let own = caller.profile().map_or(own, |profile| {
        narrowing(own).and(Grant { allowed: Some(profile.allows_tool(name)), ..Grant::default() })
    });
    let floor = own.autonomy_floor_override.unwrap_or(policy.autonomy_floor);
    let calls = own.max_calls_per_hour.or(policy.max_calls_per_hour);
    own.and(caller.person_grants().for_tool(name).restrictions(floor, calls))
}
