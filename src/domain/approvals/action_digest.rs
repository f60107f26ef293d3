//! What a decision is bound to. An approval covers one exact action, and a denial also covers the
//! actions that would do the same.

use serde_json::Value;
use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use crate::domain::primitives::{Digest, DigestKey, DigestPurpose, Json, normalize};
use crate::domain::tools::{Action, Arguments, ORIGIN_CLAIMS, Tool, ToolSourceId};

const RETRY_KEYS: [&str; 2] = ["idempotency_key", "idempotencyKey"];
/// With any of these, a schema may give meaning to an argument that is not among its `properties`.
const OPEN_KEYWORDS: [&str; 7] =
    ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref"];

/// Binds an approval to the connection, its zone, the tool's definition, any login at its upstream
/// and the exact arguments.
pub fn action_digest(key: &DigestKey, action: &Action) -> Digest {
    let scope = call_scope(action);
    let parts = scope.iter().map(String::as_str).chain([action.arguments.canonical()]);
    let parts = parts.chain(action.answers.as_deref().map(Arguments::canonical));
    key.digest(DigestPurpose::Action, &Vec::from_iter(parts.map(str::as_bytes)))
}

/// All that a decision is bound to, apart from the arguments.
pub fn call_scope(Action { caller, tool, is_completion, login, .. }: &Action) -> [String; 6] {
    [
        caller.connection().id.to_string(),
        caller.connection().zone.to_string(),
        login.map_or_else(|| tool.source.to_string(), |login| format!("{} {login}", tool.source)),
        tool.name.clone(),
        tool.digest.to_string(),
        if *is_completion { "completion" } else { "" }.to_owned(),
    ]
}

/// The same for a connection's calls of one tool whose arguments differ only in what changes nothing.
/// `implied` has the values that its source gives to arguments that are left out.
pub fn equivalence_digest(key: &DigestKey, action: &Action, implied: &[(&str, String)]) -> Digest {
    let mut arguments = action.arguments.json().clone();
    normalize_json(&mut arguments);
    if let Json::Object(members) = &mut arguments {
        members.retain(|name, value| {
            let sent = value.as_str().map(|text| normalize(text.trim_matches('/')));
            let is_implied =
                implied.iter().any(|(key, value)| key == name && sent == Some(normalize(value)));
            !is_implied && !changes_nothing(&action.tool, name, value)
        });
    }
    let parts: [&str; 4] = [
        &action.caller.connection().id.to_string(),
        &action.tool.name,
        if action.is_completion { "completion" } else { "" },
        &arguments.canonical(),
    ];
    key.digest(DigestPurpose::EquivalentAction, &parts.map(str::as_bytes))
}

fn changes_nothing(tool: &Tool, name: &str, value: &Json) -> bool {
    let schema = &*tool.schema.source;
    let properties = schema.get("properties").and_then(Value::as_object);
    let is_open = OPEN_KEYWORDS.iter().any(|it| schema.get(it).is_some_and(|it| *it != false));
    let is_undeclared =
        properties.is_some_and(|all| !is_open && !all.is_empty() && !all.contains_key(name));
    let default = properties.and_then(|all| all.get(name)?.get("default"));
    let is_ignored =
        !matches!(tool.source, ToolSourceId::Upstream(_)) && ORIGIN_CLAIMS.contains(&name);
    // It only makes the same edit fail if the note has changed.
    let is_guard = (tool.name.as_str(), name) == ("brain_edit", "revision");
    let is_empty = match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        _ => false,
    };
    RETRY_KEYS.contains(&name)
        || is_empty
        || is_undeclared
        || is_ignored
        || is_guard
        || default.is_some_and(|default| *default == value.to_value())
}

/// Gives one spelling to `2` and `2.0`, and to the Unicode forms of a text.
fn normalize_json(value: &mut Json) {
    match value {
        Json::String(text) => *text = text.nfc().collect(),
        Json::Number(written) if written.get().contains(['.', 'e', 'E']) => {
            let plain = written.get().parse::<f64>().ok().map(|number| number.to_string());
            if let Some(plain) = plain.and_then(|plain| RawValue::from_string(plain).ok()) {
                *written = plain;
            }
        }
        Json::Array(items) => items.iter_mut().for_each(normalize_json),
        Json::Object(members) => members.values_mut().for_each(normalize_json),
        _ => {}
    }
}
