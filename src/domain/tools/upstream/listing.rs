//! Makes a definition fit to be listed. Some clients reject a whole list for one malformed entry, so
//! one upstream's mistake would hide every other's tools.

use serde_json::{Value, json, value::RawValue, value::to_raw_value};

use crate::domain::primitives::{Json, RawJsonObject};
use crate::domain::tools::schema::compiles;

const TEXTS: [&str; 3] = ["title", "description", "mimeType"];
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
const SIMPLE_TYPES: [&str; 6] = ["array", "string", "number", "integer", "boolean", "null"];

/// A tool under the name that callers use. Every member that is sound stays as it was sent.
pub fn tool_listing(definition: &RawValue, name: &str) -> Box<RawValue> {
    let mut members = valid_members(definition);
    members.insert("name".to_owned(), raw(&name));
    members.entry("inputSchema".to_owned()).or_insert_with(|| raw(&json!({})));
    repair(&mut members, "inputSchema", |schema| Some(object_schema(schema)));
    repair(&mut members, "outputSchema", |schema| match schema.get("type") {
        _ if !compiles(&schema) => None,
        Some(kind) if kind == "object" => Some(object_schema(schema)),
        _ => schema.is_object().then_some(schema),
    });
    raw(&members)
}

pub fn prompt_listing(definition: &RawValue, name: &str) -> Box<RawValue> {
    let mut members = valid_members(definition);
    members.insert("name".to_owned(), raw(&name));
    repair(&mut members, "arguments", |arguments| {
        let named =
            arguments.as_array()?.iter().filter(|it| it.get("name").is_some_and(Value::is_string));
        Some(named.cloned().map(without_invalid_fields).collect())
    });
    raw(&members)
}

/// A resource or a template. Its address stands in for a name that it lacks.
pub fn resource_listing(definition: &RawValue, uri: &str) -> Box<RawValue> {
    let mut members = valid_members(definition);
    if !members.get("name").is_some_and(|name| name.get().starts_with('"')) {
        members.insert("name".to_owned(), raw(&uri));
    }
    raw(&members)
}

/// Before 2026-07-28 a structured result is an object, so any other goes in the member `result`, as
/// the official servers put it. `None` if the tool needs no change.
pub fn with_object_output(listing: &RawValue) -> Option<Box<RawValue>> {
    listing.get().contains("outputSchema").then_some(())?;
    let mut members: RawJsonObject = serde_json::from_str(listing.get()).ok()?;
    let schema = members.remove("outputSchema")?;
    let keywords: RawJsonObject = serde_json::from_str(schema.get()).ok()?;
    let kind = keywords.get("type").map_or("", |kind| kind.get().trim_matches('"'));
    // A reference would no longer find its target. Without a schema, any result is accepted.
    if SIMPLE_TYPES.contains(&kind) && !schema.get().contains("$ref") {
        let wrapped =
            json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
        members.insert("outputSchema".to_owned(), raw(&wrapped));
    }
    (kind != "object").then(|| raw(&members))
}

/// Doorward offers no tasks, so no call of such a tool could work.
pub fn needs_tasks(definition: &Json) -> bool {
    let support = definition.get("execution").and_then(|it| it.get("taskSupport"));
    support.and_then(Json::as_str) == Some("required")
}

fn valid_members(definition: &RawValue) -> RawJsonObject {
    let mut members: RawJsonObject = serde_json::from_str(definition.get()).unwrap_or_default();
    members.retain(|key, value| match key.as_str() {
        "annotations" | "execution" | "_meta" => value.get().starts_with('{'),
        "icons" => value.get().starts_with('['),
        key if TEXTS.contains(&key) => value.get().starts_with('"'),
        _ => value.get() != "null",
    });
    repair(&mut members, "annotations", |annotations| Some(without_invalid_fields(annotations)));
    repair(&mut members, "execution", |execution| Some(without_invalid_fields(execution)));
    repair(&mut members, "icons", |icons| {
        let shown =
            icons.as_array()?.iter().filter(|it| it.get("src").is_some_and(Value::is_string));
        Some(shown.cloned().map(without_invalid_fields).collect())
    });
    members
}

fn without_invalid_fields(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|key, value| match key.as_str() {
            key if key == "required" || HINTS.contains(&key) => value.is_boolean(),
            key if TEXTS.contains(&key) => value.is_string(),
            _ => !value.is_null(),
        });
    }
    object
}

/// The form that the protocol gives to the top of a tool's schema.
fn object_schema(schema: Value) -> Value {
    let Value::Object(mut schema) = schema else { return json!({"type": "object"}) };
    schema.insert("type".to_owned(), "object".into());
    schema.retain(|keyword, value| match keyword.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        _ => true,
    });
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in
        properties.into_iter().flat_map(|all| all.values_mut()).filter(|it| !it.is_object())
    {
        *property = if *property == false { json!({"not": {}}) } else { json!({}) };
    }
    schema.into()
}

/// `None` removes the member.
fn repair(members: &mut RawJsonObject, key: &str, repaired: impl FnOnce(Value) -> Option<Value>) {
    let Some(sent) = members.get(key) else { return };
    let sent: Value = serde_json::from_str(sent.get()).unwrap_or_default();
    match repaired(sent.clone()) {
        Some(sound) if sound == sent => {}
        Some(sound) => drop(members.insert(key.to_owned(), raw(&sound))),
        None => drop(members.remove(key)),
    }
}

fn raw(value: &impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(value).unwrap_or_default()
}
