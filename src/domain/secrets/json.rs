//! Secrets in JSON. Each string is read as its receiver will read it, and every other byte is kept.

use std::{borrow::Cow, ops::Range};

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::detector::{SecretDetector, replace};
use crate::domain::primitives::{RawJsonObject, to_text};

/// The members in which MCP carries a file as Base64.
const BASE64_MEMBERS: [&str; 2] = ["blob", "data"];

/// A longer value is a text of its own, and not what its member's name describes.
const MAX_NAMED_BYTES: usize = 256;

/// As bytes, a string with half a surrogate pair can be read too.
#[derive(Deserialize)]
struct DecodedString<'a>(#[serde(borrow)] Cow<'a, [u8]>);

struct JsonString<'a> {
    /// With its quotes.
    place: Range<usize>,
    /// That of the member whose value it is, or else empty.
    name: &'a str,
    bytes: Cow<'a, [u8]>,
}

impl SecretDetector {
    /// The kind of one of the secrets in `value`, which may be inside a URL.
    pub fn find_in_json(&self, value: &impl Serialize) -> Option<&'static str> {
        strings(&to_text(value)).find_map(|string| {
            let in_url = || match Cow::from(percent_decode(&string.bytes)) {
                Cow::Owned(decoded) => self.find(&decoded),
                Cow::Borrowed(_) => None,
            };
            let in_file = || self.find(&string.file()?);
            self.find(&string.with_name()).or_else(in_url).or_else(in_file)
        })
    }

    /// `None` if it holds no secret.
    pub fn redact_json(&self, value: &RawValue) -> Option<Box<RawValue>> {
        let (json, mut redacted, mut done) = (value.get(), String::new(), 0);
        for string in strings(json) {
            let Some(clean) = self.redact_string(&string) else { continue };
            redacted.extend(json.get(done..string.place.start));
            redacted.push_str(&to_text(&clean));
            done = string.place.end;
        }
        let whole = || RawValue::from_string(redacted + json.get(done..).unwrap_or_default());
        (done > 0).then(|| whole().unwrap_or_default())
    }

    pub fn redact_members(&self, object: &mut RawJsonObject) {
        for value in object.values_mut() {
            if let Some(clean) = self.redact_json(value) {
                *value = clean;
            }
        }
    }

    fn redact_string(&self, string: &JsonString) -> Option<String> {
        if let Some(clean) = string.file().and_then(|file| replace(&file, self.find_all(&file))) {
            return Some(BASE64_STANDARD.encode(clean));
        }
        let named = string.with_name();
        let start = named.len() - string.bytes.len();
        let found = self.find_all(&named).into_iter().filter(|(place, _)| place.end > start);
        let found = found.map(|(it, kind)| (it.start.saturating_sub(start)..it.end - start, kind));
        Some(String::from_utf8_lossy(&replace(&string.bytes, found.collect())?).into_owned())
    }
}

impl JsonString<'_> {
    /// Some secrets are known only by the name before them.
    fn with_name(&self) -> Cow<'_, [u8]> {
        match self.name.is_empty() || self.bytes.len() > MAX_NAMED_BYTES {
            true => Cow::Borrowed(&self.bytes),
            false => Cow::Owned([self.name.as_bytes(), b"\n", &self.bytes].concat()),
        }
    }

    fn file(&self) -> Option<Vec<u8>> {
        BASE64_MEMBERS.contains(&self.name).then(|| BASE64_STANDARD.decode(&self.bytes).ok())?
    }
}

/// Every string of valid JSON, the members' names included.
fn strings(json: &str) -> impl Iterator<Item = JsonString<'_>> {
    let (mut done, mut last) = (0, "");
    std::iter::from_fn(move || {
        let (between, _) = json.get(done..)?.split_once('"')?;
        let start = done + between.len();
        let mut reader = serde_json::Deserializer::from_str(json.get(start..)?).into_iter();
        let DecodedString(bytes) = reader.next()?.ok()?;
        let name = if between.trim() == ":" { last } else { "" };
        done = start + reader.byte_offset();
        last = json.get(start + 1..done - 1)?;
        Some(JsonString { place: start..done, name, bytes })
    })
}
