//! JSON as a gateway must read it: a number keeps its spelling, and a repeated key is an error, so
//! that what is checked, shown, hashed and forwarded cannot be read in two ways.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

pub type JsonObject = BTreeMap<String, Json>;

/// An object whose members stay exactly as they were sent.
pub type RawJsonObject = BTreeMap<String, Box<RawValue>>;

/// Serializing gives the canonical form: keys sorted by their UTF-8 bytes, no spaces, numbers as
/// written, and only what JSON requires escaped.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(untagged)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Box<RawValue>),
    String(String),
    Array(Vec<Json>),
    Object(JsonObject),
}

#[derive(Debug, Clone, Copy)]
pub struct JsonLimits {
    pub depth: usize,
    /// A parsed value takes far more memory than its text, so their number is bounded too.
    pub values: usize,
}

impl JsonLimits {
    /// The most that a config can allow.
    pub const WIDEST: Self = Self { depth: 127, values: usize::MAX };
}

impl Default for JsonLimits {
    fn default() -> Self {
        Self { depth: 100, values: 100_000 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the JSON is not UTF-8 text")]
    NotUtf8,
    #[error("the JSON is malformed at byte {at}: expected {expected}")]
    Malformed { at: usize, expected: &'static str },
    #[error("the JSON has a duplicate key at byte {at}")]
    DuplicateKey { at: usize },
    #[error("the JSON is nested deeper than the limit json_depth ({0})")]
    TooDeep(usize),
    #[error("the JSON holds more values than the limit json_values ({0})")]
    TooManyValues(usize),
}

impl Json {
    pub fn parse(bytes: &[u8], limits: JsonLimits) -> Result<Self, JsonError> {
        let text = str::from_utf8(bytes).map_err(|_| JsonError::NotUtf8)?;
        let rest = text.trim_start_matches('\u{feff}');
        let mut parser = JsonParser { length: text.len(), rest, limits, values: 0 };
        let value = parser.value(0)?;
        parser.skip_space();
        if parser.rest.is_empty() { Ok(value) } else { Err(parser.expected("nothing more")) }
    }

    pub fn empty_object() -> Self {
        Self::Object(JsonObject::new())
    }

    pub fn canonical(&self) -> String {
        to_text(self)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(members) => members.get(key),
            _ => None,
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Self> {
        match self {
            Self::Object(members) => members.remove(key),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// This value and all that it holds.
    pub fn count_values(&self) -> usize {
        1 + match self {
            Self::Array(items) => items.iter().map(Self::count_values).sum(),
            Self::Object(members) => members.values().map(Self::count_values).sum(),
            _ => 0,
        }
    }

    /// The value that a JSON Pointer (RFC 6901) names.
    pub fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        pointer.split('/').skip(1).try_fold(self, |parent, step| match parent {
            Self::Object(members) => members.get_mut(&step.replace("~1", "/").replace("~0", "~")),
            Self::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            _ => None,
        })
    }

    /// For libraries that want a `Value`. Numbers beyond 64 bits are rounded.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(raw) => raw.get().parse().map_or(Value::Null, Value::Number),
            Self::String(text) => Value::String(text.clone()),
            Self::Array(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(members) => {
                members.iter().map(|(k, v)| (k.clone(), v.to_value())).collect()
            }
        }
    }
}

/// Serializes one of our own types. They have only string keys, so this cannot fail.
pub fn to_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Reads the structure. Strings, numbers and keywords are left to `serde_json`.
struct JsonParser<'a> {
    length: usize,
    rest: &'a str,
    limits: JsonLimits,
    values: usize,
}

impl JsonParser<'_> {
    fn value(&mut self, depth: usize) -> Result<Json, JsonError> {
        self.values += 1;
        if self.values > self.limits.values {
            return Err(JsonError::TooManyValues(self.limits.values));
        }
        self.skip_space();
        match self.rest.bytes().next() {
            Some(b'{' | b'[') if depth >= self.limits.depth => {
                Err(JsonError::TooDeep(self.limits.depth))
            }
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.array(depth + 1),
            Some(b'"') => self.token("a string with valid escapes").map(Json::String),
            Some(b't' | b'f') => self.token("a value").map(Json::Bool),
            Some(b'n') => self.token::<()>("a value").map(|()| Json::Null),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Err(self.expected("a value")),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Json, JsonError> {
        let mut members = JsonObject::new();
        self.sequence('{', '}', |parser| {
            parser.skip_space();
            let at = parser.position();
            let key = parser.token("a key in double quotes")?;
            if !parser.eat(':') {
                return Err(parser.expected("a colon"));
            }
            match members.insert(key, parser.value(depth)?) {
                Some(_) => Err(JsonError::DuplicateKey { at }),
                None => Ok(()),
            }
        })?;
        Ok(Json::Object(members))
    }

    fn array(&mut self, depth: usize) -> Result<Json, JsonError> {
        let mut items = Vec::new();
        self.sequence('[', ']', |parser| parser.value(depth).map(|item| items.push(item)))?;
        Ok(Json::Array(items))
    }

    fn sequence(
        &mut self,
        open: char,
        close: char,
        mut element: impl FnMut(&mut Self) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        self.eat(open);
        if self.eat(close) {
            return Ok(());
        }
        loop {
            element(self)?;
            if self.eat(close) {
                return Ok(());
            }
            if !self.eat(',') {
                return Err(self.expected("a comma or a closing bracket"));
            }
        }
    }

    fn number(&mut self) -> Result<Json, JsonError> {
        let out_of_range = self.expected("a number within the range of a 64-bit float");
        let raw: Box<RawValue> = self.token("a number")?;
        raw.get().parse::<serde_json::Number>().map_err(|_| out_of_range)?;
        Ok(Json::Number(raw))
    }

    fn token<T: DeserializeOwned>(&mut self, expected: &'static str) -> Result<T, JsonError> {
        let mut tokens = serde_json::Deserializer::from_str(self.rest).into_iter();
        let token = tokens.next().and_then(Result::ok).ok_or_else(|| self.expected(expected))?;
        self.rest = self.rest.get(tokens.byte_offset()..).unwrap_or_default();
        Ok(token)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.skip_space();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
    }

    fn position(&self) -> usize {
        self.length - self.rest.len()
    }

    fn expected(&self, expected: &'static str) -> JsonError {
        JsonError::Malformed { at: self.position(), expected }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::testing::fixtures::seeded;

    fn parse(text: &str) -> Result<Json, JsonError> {
        Json::parse(text.as_bytes(), JsonLimits { depth: 4, values: 50 })
    }

    #[test]
    fn the_canonical_form_sorts_keys_and_keeps_numbers_as_written() {
        let parsed =
            parse("\u{feff} {\"b\": [1.50, 9007199254740993, 1E2],\r\n \"a\": \"\\u00e9\\/\\n\"}");
        assert_eq!(parsed.unwrap().canonical(), r#"{"a":"é/\n","b":[1.50,9007199254740993,1E2]}"#);
    }

    #[test]
    fn a_duplicate_key_is_refused_however_it_is_spelt() {
        assert_eq!(
            parse(r#"{"x":{"a":1,"\u0061":2}}"#).unwrap_err(),
            JsonError::DuplicateKey { at: 12 }
        );
    }

    #[test]
    fn limits_are_exact_and_named() {
        assert!(parse("[[[[1]]]]").is_ok());
        assert_eq!(parse("[[[[[1]]]]]").unwrap_err(), JsonError::TooDeep(4));
        assert_eq!(
            parse(&format!("[{}0]", "0,".repeat(49))).unwrap_err(),
            JsonError::TooManyValues(50)
        );
    }

    #[test]
    fn what_no_receiver_could_read_reliably_is_refused() {
        for text in ["1e999", r#""\ud800""#, "[1,]", "{\"a\":1,}", "01", "{} {}", ""] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded(4000))]

        #[test]
        fn it_accepts_what_serde_json_accepts(text in r#"([\[\]{},: ]|"a"|"b"|-?[01]|\.5|e1|null|true){0,12}"#) {
            match (Json::parse(text.as_bytes(), JsonLimits::default()), serde_json::from_str::<Value>(&text)) {
                (Ok(ours), Ok(theirs)) => prop_assert_eq!(ours.to_value(), theirs),
                (Err(_), Err(_)) | (Err(JsonError::DuplicateKey { .. }), _) => {}
                (ours, theirs) => prop_assert!(false, "{ours:?} against {theirs:?}"),
            }
        }
    }
}
