use std::collections::BTreeSet;
use std::ops::Range;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::Regex;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use super::patterns::PATTERNS;
use crate::domain::primitives::{Digest, Invalid, to_text};

/// What a redaction starts with. The secret's kind and a `]` follow.
pub const REDACTED: &str = "[REDACTED:";

const OWNERS_KIND: &str = "custom";
const KNOWN_KIND: &str = "configured-secret";

/// Where a secret is in a text, and its kind.
pub(super) type FoundSecret = (Range<usize>, &'static str);

/// Every pattern takes time in proportion to the text, whatever that holds.
#[derive(Serialize)]
pub struct SecretDetector {
    /// Changes with any pattern or value, so that the notes are classified again.
    fingerprint: Digest,
    /// One pattern of a key file starts with no fixed text, and so is slow. This spares most texts it.
    #[serde(skip)]
    key_file: Regex,
    /// The built-in ones, then the owner's, then the known values.
    #[serde(skip)]
    patterns: Vec<(&'static str, Regex)>,
}

/// One of the owner's own patterns.
#[derive(serde_with::DeserializeFromStr)]
pub struct SecretPattern(Regex);

impl std::str::FromStr for SecretPattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // `^` and `$` mean a line's ends, as they do to grep.
        let pattern = compile(&format!("(?mR){text}"))?;
        if pattern.is_match(b"") {
            return Err(Invalid::new("this pattern matches the empty text, and so every note"));
        }
        Ok(Self(pattern))
    }
}

impl SecretDetector {
    pub fn new(own: Vec<SecretPattern>, known: &[SecretString]) -> Result<Self, Invalid> {
        let mut patterns = Vec::new();
        for (kind, pattern) in PATTERNS {
            patterns.push((kind, compile(&format!("(?-u){pattern}"))?));
        }
        patterns.extend(own.into_iter().map(|SecretPattern(pattern)| (OWNERS_KIND, pattern)));
        if !known.is_empty() {
            // The library's error would quote them.
            let too_large = |_| Invalid::new("the config's secrets are too large to search for");
            patterns.push((KNOWN_KIND, compile(&any_of(known)).map_err(too_large)?));
        }
        let all = Vec::from_iter(patterns.iter().map(|(_, pattern)| pattern.as_str()));
        Ok(Self {
            fingerprint: Digest::of(to_text(&all)),
            key_file: compile("PRIVATE KEY")?,
            patterns,
        })
    }

    /// The kind of one of the secrets in `text`.
    pub fn find(&self, text: &[u8]) -> Option<&'static str> {
        self.matching(text).next().map(|(_, (kind, _))| *kind)
    }

    /// `None` if it holds no secret.
    pub fn redact(&self, text: &str) -> Option<String> {
        let redacted = replace(text.as_bytes(), self.find_all(text.as_bytes()))?;
        Some(String::from_utf8_lossy(&redacted).into_owned())
    }

    pub(super) fn find_all(&self, text: &[u8]) -> Vec<FoundSecret> {
        let mut found = Vec::new();
        for (at, (kind, pattern)) in self.matching(text) {
            let secret = usize::from(at < PATTERNS.len() && pattern.captures_len() > 1);
            let secrets = pattern.captures_iter(text).filter_map(|groups| groups.get(secret));
            found.extend(secrets.filter(|it| !it.is_empty()).map(|it| (it.range(), *kind)));
        }
        found
    }

    /// One pass for each pattern is faster than one for all, as each then skips to its fixed text.
    fn matching(&self, text: &[u8]) -> impl Iterator<Item = (usize, &(&'static str, Regex))> {
        self.patterns.iter().enumerate().filter(move |(_, (kind, pattern))| {
            (*kind != "private-key" || self.key_file.is_match(text)) && pattern.is_match(text)
        })
    }
}

/// Secrets that overlap become one redaction. `None` if there are none.
pub(super) fn replace(text: &[u8], mut found: Vec<FoundSecret>) -> Option<Vec<u8>> {
    found.first()?;
    found.sort_by_key(|(place, _)| place.start);
    let (mut redacted, mut done) = (Vec::with_capacity(text.len()), 0);
    for (place, kind) in found {
        if let Some(between) = text.get(done..place.start) {
            redacted.extend([between, REDACTED.as_bytes(), kind.as_bytes(), b"]"].concat());
        }
        done = done.max(place.end);
    }
    redacted.extend(text.get(done..).unwrap_or_default());
    Some(redacted)
}

/// Matches each value as it is, and as JSON or a URL would write it.
fn any_of(values: &[SecretString]) -> String {
    let spellings = values.iter().map(ExposeSecret::expose_secret).flat_map(|value| {
        let quoted = to_text(&value);
        let in_json = quoted.get(1..quoted.len() - 1).unwrap_or(value).to_owned();
        [value.to_owned(), in_json, utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()]
    });
    // Backwards, a value comes before any that it starts with.
    let distinct = BTreeSet::from_iter(spellings).into_iter().rev();
    Vec::from_iter(distinct.map(|spelling| regex::escape(&spelling))).join("|")
}

fn compile(pattern: &str) -> Result<Regex, Invalid> {
    Regex::new(pattern).map_err(|fault| {
        let fault = fault.to_string();
        let cause = fault.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Invalid(format!("this is not a regular expression: {cause}"))
    })
}

/// Its patterns hold the config's secrets.
impl std::fmt::Debug for SecretDetector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SecretDetector")
    }
}
