//! How an upstream's definitions become entries in the registry.

use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::catalog::Definition;
use super::listing::{prompt_listing, tool_listing};
use super::pins::{PinMode, Pins};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, Invalid, Json, JsonLimits, UpstreamName};
use crate::domain::tools::exposure::ToolExposure;
use crate::domain::tools::input_kinds::InputKinds;
use crate::domain::tools::policy::{Policy, Risk, perimeter};
use crate::domain::tools::schema::InputSchema;
use crate::domain::tools::tool::{Tool, ToolKind, ToolSourceId, is_offered};

/// The longest tool name that every client takes.
const MAX_NAME_LENGTH: usize = 64;
const MAX_PREFIX_LENGTH: usize = 40;
const DIGEST_BYTES_IN_NAME: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UpstreamMount {
    pub upstream: UpstreamName,
    pub prefix: ToolPrefix,
    pub classification: Classification,
    /// For tools whose annotations say nothing.
    pub default_risk: Risk,
    pub pinning: PinMode,
    pub timeout: Duration,
    /// That of its zone.
    #[serde(skip_serializing_if = "is_hosted")]
    pub clearance: Classification,
    /// `None` leaves it to each tool's annotations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untrusted: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<InputKinds>,
}

/// The default is left out, so that a policy from before there were zones keeps its hash.
fn is_hosted(clearance: &Classification) -> bool {
    *clearance == Classification::Internal
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde_with::DeserializeFromStr)]
pub struct ToolPrefix(String);

impl FromStr for ToolPrefix {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.len() <= MAX_PREFIX_LENGTH && text.chars().all(fits_a_name) {
            return Ok(Self(text.to_owned()));
        }
        Err(Invalid(format!("a prefix has up to {MAX_PREFIX_LENGTH} letters, digits, `_` and `-`")))
    }
}

fn fits_a_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

impl UpstreamMount {
    /// The name that callers use. It depends on nothing but the prefix and the upstream's own name
    /// for the thing, so no other upstream can change it. A digest stands in for what is lost.
    pub fn public_name(&self, own_name: &str) -> String {
        let safe = own_name.chars().map(|c| if fits_a_name(c) { c } else { '_' });
        let mut name: String = self.prefix.0.chars().chain(safe).collect();
        if name.len() > MAX_NAME_LENGTH || !own_name.is_ascii() {
            name.truncate(MAX_NAME_LENGTH - 1 - 2 * DIGEST_BYTES_IN_NAME);
            name = format!("{name}_{}", Digest::of(own_name).short(DIGEST_BYTES_IN_NAME));
        }
        name
    }

    /// The name that policy matches. It starts with the prefix, so `files_*` covers all of `files`.
    pub fn governed_name(&self, kind: ToolKind, own_name: &str) -> String {
        let (ToolPrefix(prefix), public) = (&self.prefix, self.public_name(own_name));
        match kind {
            ToolKind::Tool => public,
            ToolKind::Prompt => {
                format!("{prefix}prompts/{}", public.strip_prefix(prefix).unwrap_or(&public))
            }
            ToolKind::Resources => format!("{prefix}resources/read"),
            ToolKind::Instructions => format!("{prefix}server/instructions"),
        }
    }

    /// The tools and prompts that the upstream last offered, each with the name that callers use.
    pub fn entries(&self, pins: &Pins, policy: &Policy) -> Vec<(String, Tool)> {
        let entries = pins.offered().map(|offer| {
            let entry = self.entry(offer.kind, offer.name, offer.definition, policy);
            let is_nameless = offer.kind == ToolKind::Instructions;
            let name =
                if is_nameless { self.upstream.to_string() } else { self.public_name(offer.name) };
            (name, Tool { is_pinned: offer.is_pinned(), ..entry })
        });
        entries.collect()
    }

    /// Its name, its prefix and the text of `entry`, its instructions, if the caller may have those.
    pub fn instructions_for(
        &self,
        caller: &Caller,
        entry: &Tool,
    ) -> Option<(String, String, String)> {
        let definition = Json::parse(entry.listing.get().as_bytes(), JsonLimits::default()).ok()?;
        let text = definition.get("description")?.as_str().filter(|_| is_offered(caller, entry))?;
        let redacted = entry.policy.secrets.as_ref().and_then(|secrets| secrets.redact(text));
        Some((
            self.upstream.to_string(),
            self.prefix.0.clone(),
            redacted.unwrap_or_else(|| text.to_owned()),
        ))
    }

    pub fn resources(&self, policy: &Policy) -> Tool {
        let digest = Digest::of(self.upstream.as_str());
        self.entry(
            ToolKind::Resources,
            "",
            &Definition { raw: RawValue::NULL.to_owned(), digest },
            policy,
        )
    }

    fn entry(
        &self,
        kind: ToolKind,
        own_name: &str,
        definition: &Definition,
        policy: &Policy,
    ) -> Tool {
        let (name, json) = (self.governed_name(kind, own_name), definition.json());
        let (risk, schema) = match kind {
            ToolKind::Tool => {
                (Risk::annotated(&json).unwrap_or(self.default_risk), json.get("inputSchema"))
            }
            _ => (Risk::Read, None),
        };
        let mut policy = policy.effective_for(&name, risk, self.classification);
        policy.forbidden |= perimeter::is_reserved(&name);
        policy.untrusted = policy.untrusted.or(self.untrusted);
        let listing = match kind {
            ToolKind::Tool => tool_listing(&definition.raw, &self.public_name(own_name)),
            ToolKind::Prompt => prompt_listing(&definition.raw, &self.public_name(own_name)),
            ToolKind::Resources | ToolKind::Instructions => definition.raw.clone(),
        };
        let exposure = ToolExposure {
            clearance: self.clearance,
            lowest_caller: policy.classification,
            is_open: ToolExposure::is_open(&json),
            relay: self.relay,
        };
        Tool {
            name,
            own_name: own_name.to_owned(),
            kind,
            source: ToolSourceId::Upstream(self.upstream.clone()),
            listing: listing.into(),
            digest: definition.digest,
            is_pinned: true,
            schema: InputSchema::of_upstream(schema.map_or_else(|| json!({}), Json::to_value)),
            policy,
            exposure,
            timeout: self.timeout,
        }
    }
}

#[cfg(test)]
mod tests;
