//! The headers that repeat parts of a modern request, for proxies that do not read bodies.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::adapters::mcp::protocol::{HEADER_ANNOTATION, MODERN, encode};
use crate::domain::primitives::{Invalid, Json};
use crate::domain::tools::upstream::Definition;

pub const VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD_HEADER: HeaderName = HeaderName::from_static("mcp-method");
const NAME_HEADER: HeaderName = HeaderName::from_static("mcp-name");

pub fn standard(method: &'static str, subject: Option<&str>) -> HeaderMap {
    of_version(MODERN, method, subject)
}

pub fn of_version(version: &str, method: &str, subject: Option<&str>) -> HeaderMap {
    [(VERSION_HEADER, Some(version)), (METHOD_HEADER, Some(method)), (NAME_HEADER, subject)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, encode(value?)?)))
        .collect()
}

/// An argument that its tool wants repeated in a header.
pub struct HeaderParameter {
    header: HeaderName,
    path: Vec<String>,
}

impl HeaderParameter {
    pub fn all_of(tool: &Definition) -> Result<Vec<Self>, Invalid> {
        let mut found = Vec::new();
        if tool.raw.get().contains(HEADER_ANNOTATION)
            && let Some(schema) = tool.json().get("inputSchema")
        {
            collect(schema, &[], &mut found)?;
        }
        Ok(found)
    }

    pub fn header(&self, arguments: &Json) -> Option<(HeaderName, HeaderValue)> {
        let value = match self.path.iter().try_fold(arguments, |parent, key| parent.get(key))? {
            Json::String(text) => encode(text),
            Json::Bool(flag) => encode(&flag.to_string()),
            // An integer may be spelt `1e2`, and the header must say `100`.
            Json::Number(raw) => match raw.get().parse::<i64>() {
                Ok(integer) => Some(integer.into()),
                Err(_) => encode(&raw.get().parse::<f64>().ok()?.to_string()),
            },
            Json::Null | Json::Array(_) | Json::Object(_) => None,
        };
        Some((self.header.clone(), value?))
    }
}

fn collect(
    schema: &Json,
    path: &[String],
    found: &mut Vec<HeaderParameter>,
) -> Result<(), Invalid> {
    let Some(Json::Object(properties)) = schema.get("properties") else { return Ok(()) };
    for (key, property) in properties {
        let path = [path, std::slice::from_ref(key)].concat();
        collect(property, &path, found)?;
        let Some(name) = property.get(HEADER_ANNOTATION) else { continue };
        let name = name.as_str().filter(|name| !name.is_empty());
        let header = name
            .and_then(|name| HeaderName::try_from(format!("mcp-param-{name}")).ok())
            .filter(|header| found.iter().all(|other| other.header != header))
            .ok_or_else(|| Invalid::new("an `x-mcp-header` is not a header name of its own"))?;
        if let Some("number" | "object" | "array") = property.get("type").and_then(Json::as_str) {
            return Err(Invalid::new("an `x-mcp-header` is not on a string, integer or boolean"));
        }
        found.push(HeaderParameter { header, path });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json, value::to_raw_value};

    use super::*;
    use crate::domain::testing::fixtures;

    fn parameters(properties: &Value) -> Result<Vec<HeaderParameter>, Invalid> {
        let tool = json!({ "name": "t", "inputSchema": { "properties": properties } });
        HeaderParameter::all_of(&Definition::read(to_raw_value(&tool).unwrap(), "name").unwrap().1)
    }

    #[test]
    fn a_nested_argument_is_mirrored_and_a_null_one_is_not() {
        let found = parameters(&json!({
            "a": { "properties": { "b": { "type": "integer", HEADER_ANNOTATION: "Count" } } },
            "c": { "type": "string", HEADER_ANNOTATION: "Region" },
        }));
        let arguments = fixtures::json(r#"{"a":{"b":1e2},"c":null}"#);
        let headers: HeaderMap =
            found.unwrap().iter().filter_map(|p| p.header(&arguments)).collect();
        assert_eq!((headers.len(), headers["mcp-param-count"].to_str().unwrap()), (1, "100"));
    }

    #[test]
    fn an_annotation_that_makes_no_sound_header_is_refused() {
        for properties in [
            json!({ "a": { HEADER_ANNOTATION: "" } }),
            json!({ "a": { HEADER_ANNOTATION: "A\r\nB" } }),
            json!({ "a": { HEADER_ANNOTATION: "A" }, "b": { HEADER_ANNOTATION: "a" } }),
            json!({ "a": { HEADER_ANNOTATION: "A", "type": "object" } }),
        ] {
            assert!(parameters(&properties).is_err(), "{properties}");
        }
    }
}
