use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind as Fault;
use serde_json::{Value, json};

use crate::domain::primitives::{Invalid, Json, JsonLimits};

const MAX_FAULTS_SHOWN: usize = 5;
const MAX_FAULT_LENGTH: usize = 300;
const MAX_STRINGS_DECODED: usize = 64;
/// In all of them together. Inside a string, they escaped the limit on a request's values.
const MAX_VALUES_DECODED: usize = 10_000;

/// A tool's input schema, compiled on first use: most tools are never called.
#[derive(Debug)]
pub struct InputSchema {
    pub source: Arc<Value>,
    takes_null_for_absent: bool,
    compiled: OnceLock<Option<Validator>>,
}

impl InputSchema {
    pub fn new(source: Value) -> Self {
        Self { source: Arc::new(source), takes_null_for_absent: false, compiled: OnceLock::new() }
    }

    /// Models send null for an argument that they leave out, and many servers take that.
    pub fn of_upstream(source: Value) -> Self {
        Self { takes_null_for_absent: true, ..Self::new(source) }
    }

    /// Says what is wrong and where, without repeating the caller's values.
    pub fn check(&self, arguments: &Json) -> Result<(), Invalid> {
        let mut value = arguments.to_value();
        if !value.is_object() {
            return Err(Invalid::new("the arguments must be a JSON object"));
        }
        let Some(validator) = self.validator().filter(|it| !it.is_valid(&value)) else {
            return Ok(());
        };
        if let Some(members) = value.as_object_mut().filter(|_| self.takes_null_for_absent) {
            members.retain(|_, member| !member.is_null());
            if validator.is_valid(&value) {
                return Ok(());
            }
        }
        let faults = validator.iter_errors(&value).take(MAX_FAULTS_SHOWN).map(|fault| {
            let subject = match fault.instance_path().as_str().strip_prefix('/') {
                Some(path) => format!("`{path}`"),
                None => "the arguments object".to_owned(),
            };
            fault
                .masked_with(subject)
                .to_string()
                .chars()
                .take(MAX_FAULT_LENGTH)
                .collect::<String>()
        });
        Err(Invalid(faults.collect::<Vec<_>>().join("; ")))
    }

    /// Some clients send an array, object or number as a string of JSON. This returns the arguments
    /// with such strings decoded, but only where the schema refused the string and accepts the result.
    pub fn decode_stringified(&self, arguments: &Json) -> Option<Json> {
        let (validator, value) = (self.validator()?, arguments.to_value());
        if validator.is_valid(&value) {
            return None;
        }
        let mut decoded = arguments.clone();
        let mut left = JsonLimits { values: MAX_VALUES_DECODED, ..JsonLimits::default() };
        for fault in validator.iter_errors(&value).take(MAX_STRINGS_DECODED) {
            if !matches!(
                fault.kind(),
                Fault::Type { .. } | Fault::AnyOf { .. } | Fault::OneOfNotValid { .. }
            ) {
                return None;
            }
            let slot = decoded.pointer_mut(fault.instance_path().as_str())?;
            if let Some(text) = slot.as_str() {
                *slot = Json::parse(text.as_bytes(), left).ok()?;
                left.values -= slot.count_values();
            }
        }
        validator.is_valid(&decoded.to_value()).then_some(decoded)
    }

    /// A schema that does not compile refuses nothing. Its tool still checks its own arguments.
    pub fn is_enforced(&self) -> bool {
        self.validator().is_some()
    }

    fn validator(&self) -> Option<&Validator> {
        let lenient = || {
            let mut schema = Value::clone(&self.source);

            honour_nullable(&mut schema);
            compile(&schema)
        };
        self.compiled.get_or_init(lenient).as_ref()
    }
}

pub fn compiles(schema: &Value) -> bool {
    compile(schema).is_some()
}

/// Servers read `format` more loosely than the specification does, so it is left to them.
fn compile(schema: &Value) -> Option<Validator> {
    jsonschema::options().should_validate_formats(false).build(schema).ok()
}

/// OpenAPI's way of allowing null, which schemas that were made from it keep.
fn honour_nullable(schema: &mut Value) {
    match schema {
        Value::Object(members) => members.values_mut().for_each(honour_nullable),
        Value::Array(items) => items.iter_mut().for_each(honour_nullable),
        _ => {}
    }
    if schema.get("nullable") == Some(&Value::Bool(true)) {
        *schema = json!({"if": {"type": "null"}, "else": schema.take()});
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::testing::fixtures::json;

    fn schema() -> InputSchema {
        InputSchema::new(json!({"type": "object", "additionalProperties": false, "properties": {
            "text": {"type": "string"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "either": {"type": ["string", "array"]},
        }}))
    }

    #[test]
    fn a_string_is_decoded_only_where_the_schema_rules_a_string_out() {
        let sent = json(r#"{"text":"[1]","either":"[1]","tags":"[\"a\"]","count":"7"}"#);
        assert_eq!(
            schema().decode_stringified(&sent).unwrap().canonical(),
            r#"{"count":7,"either":"[1]","tags":["a"],"text":"[1]"}"#
        );
        assert!(schema().decode_stringified(&json(r#"{"tags":"[1]"}"#)).is_none());
    }

    #[test]
    fn strings_are_no_way_round_the_limit_on_values() {
        let schema = InputSchema::new(json!({"items": {"type": "array"}}));
        let list = json!(vec![0; MAX_VALUES_DECODED / 2]).to_string();
        let decodes =
            |lists| schema.decode_stringified(&json(&json!(vec![&list; lists]).to_string()));
        assert!(decodes(1).is_some() && decodes(2).is_none());
    }

    #[test]
    fn a_fault_names_the_argument_but_not_its_value() {
        let Invalid(why) = schema().check(&json(r#"{"tags":"private words"}"#)).unwrap_err();
        assert!(why.contains("`tags`") && !why.contains("private"), "{why}");
    }

    #[test]
    fn a_remote_reference_is_never_fetched_and_leaves_the_schema_to_its_tool() {
        let remote = InputSchema::new(json!({"$ref": "http://127.0.0.1:1/schema.json"}));
        assert!(!remote.is_enforced() && remote.check(&Json::empty_object()).is_ok());
    }
}
