use std::time::Duration;

use serde_json::{Value, value::RawValue};

use super::{
    Invalid,
    classification::Classification,
    digest::Digest,
    json::{Json, JsonLimits},
    schema::Schema,
};

/// Arguments by which a caller might claim an origin. Built-in tools accept and ignore them.
const ORIGIN_CLAIMS: [&str; 5] = ["origin", "harness", "principal", "zone", "tenant"];
const BUILT_IN_TIMEOUT: Duration = Duration::from_secs(60);

/// Which part of the server runs a tool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Brain,
}

/// An entry in the registry.
#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub source: Source,
    /// The definition as `tools/list` shows it.
    pub listing: Box<RawValue>,
    pub digest: Digest,
    pub schema: Schema,
    /// The clearance that a caller needs to use the tool at all.
    pub classification: Classification,
    pub timeout: Duration,
}

impl Tool {
    /// Reads a JSON array of MCP tool definitions.
    pub fn built_in(source: &Source, definitions: &str) -> Result<Vec<Self>, Invalid> {
        let Ok(Json::Array(definitions)) =
            Json::parse(definitions.as_bytes(), JsonLimits::default())
        else {
            return Err(Invalid::new("the built-in tools are not a JSON array"));
        };
        definitions.iter().map(|definition| Self::one_built_in(source, definition)).collect()
    }

    fn one_built_in(source: &Source, definition: &Json) -> Result<Self, Invalid> {
        let incomplete = || Invalid::new("a built-in tool lacks a name or an input schema");
        let name = definition.get("name").and_then(Json::as_str).ok_or_else(incomplete)?;
        let mut schema = definition.get("inputSchema").ok_or_else(incomplete)?.to_value();
        let properties =
            schema.get_mut("properties").and_then(Value::as_object_mut).ok_or_else(incomplete)?;
        properties.extend(ORIGIN_CLAIMS.map(|claim| (claim.to_owned(), Value::Bool(true))));
        let listing = serde_json::value::to_raw_value(definition).map_err(|_| incomplete())?;
        Ok(Self {
            name: name.to_owned(),
            source: source.clone(),
            digest: Digest::of(listing.get()),
            listing,
            schema: Schema::new(schema),
            classification: Classification::Public,
            timeout: BUILT_IN_TIMEOUT,
        })
    }
}
