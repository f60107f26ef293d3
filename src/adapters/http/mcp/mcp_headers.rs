//! The headers that repeat parts of a modern request. A proxy may have acted on them, so they must
//! say what the body says.

use axum::http::HeaderMap;
use serde_json::Value;

use super::error::RpcError;
use crate::adapters::http::shared::header;
use crate::adapters::mcp::protocol::{HEADER_ANNOTATION, decode};
use crate::domain::primitives::Json;

/// Up to this, no two integers are the same `f64`.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub fn check(headers: &HeaderMap, method: &str, subject: Option<&str>) -> Result<(), RpcError> {
    if header::single(headers, "mcp-method") != Some(method) {
        return Err(RpcError::HeaderMismatch("Mcp-Method".into()));
    }
    match (subject, header::single(headers, "mcp-name")) {
        (None, _) => Ok(()),
        (Some(subject), Some(sent)) if spells(sent, subject) => Ok(()),
        _ => Err(RpcError::HeaderMismatch("Mcp-Name".into())),
    }
}

/// Checks the `Mcp-Param-*` header of each property that `schema` marks with `x-mcp-header`.
pub fn check_arguments(
    headers: &HeaderMap,
    schema: &Value,
    value: Option<&Json>,
) -> Result<(), RpcError> {
    let properties = schema.get("properties").and_then(Value::as_object);
    for (key, property) in properties.into_iter().flatten() {
        let value = value.and_then(|parent| parent.get(key));
        if let Some(name) = property.get(HEADER_ANNOTATION).and_then(Value::as_str) {
            let name = format!("Mcp-Param-{name}");
            if !mirrors(headers, &name, value) {
                return Err(RpcError::HeaderMismatch(name));
            }
        }
        check_arguments(headers, property, value)?;
    }
    Ok(())
}

fn mirrors(headers: &HeaderMap, name: &str, value: Option<&Json>) -> bool {
    let sent = header::single(headers, name).and_then(decode);
    match (value, sent) {
        (None | Some(Json::Null | Json::Array(_) | Json::Object(_)), _) => {
            !headers.contains_key(name)
        }
        (Some(_), None) => false,
        (Some(Json::String(text)), Some(sent)) => sent == *text,
        (Some(Json::Bool(flag)), Some(sent)) => sent.parse() == Ok(*flag),
        (Some(Json::Number(number)), Some(sent)) => is_same_number(&sent, number.get()),
    }
}

fn is_same_number(sent: &str, written: &str) -> bool {
    let exact = |text: &str| text.parse::<f64>().ok().filter(|n| n.abs() <= MAX_SAFE_INTEGER);
    sent == written || exact(sent).is_some_and(|sent| Some(sent) == exact(written))
}

fn spells(sent: &str, value: &str) -> bool {
    decode(sent).is_some_and(|sent| sent == value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::primitives::JsonLimits;

    fn agree(header: Option<&str>, value: &str) -> bool {
        let schema = json!({"properties": {"a": {"properties": {"b": {"x-mcp-header": "B"}}}}});
        let headers =
            header.iter().map(|sent| ("mcp-param-b".parse().unwrap(), sent.parse().unwrap()));
        let arguments = format!(r#"{{"a":{{"b":{value}}}}}"#);
        let arguments = Json::parse(arguments.as_bytes(), JsonLimits::default()).unwrap();
        check_arguments(&headers.collect(), &schema, Some(&arguments)).is_ok()
    }

    #[test]
    fn a_marked_argument_and_its_header_say_the_same_or_are_both_absent() {
        for (header, value) in [
            (Some("eu"), r#""eu""#),
            (Some("=?base64?Y2Fmw6k=?="), r#""café""#),
            (Some("42"), "42.0"),
            (Some("true"), "true"),
            (None, "null"),
        ] {
            assert!(agree(header, value), "{value}");
        }
        for (header, value) in [
            (Some("EU"), r#""eu""#),
            (None, r#""eu""#),
            (Some("9007199254740992"), "9007199254740993"),
            (Some("True"), "true"),
            (Some("eu"), "null"),
        ] {
            assert!(!agree(header, value), "{value}");
        }
    }

    #[test]
    fn an_encoded_name_is_decoded_strictly() {
        assert!(spells("=?base64?Y2Fmw6k=?=", "café"));
        for sent in ["=?base64?Y2Fmw6k?=", "=?base64?Y2Fm w6k=?=", "=?base64?Y2Fmw6l=?="] {
            assert!(!spells(sent, "café") && !spells(sent, sent), "{sent}");
        }
    }
}
