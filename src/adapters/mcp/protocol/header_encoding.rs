//! How a header repeats a text of the body: as it is, or in Base64 if HTTP would change it.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::header::HeaderValue;

const OPENING: &str = "=?base64?";
const CLOSING: &str = "?=";

pub fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with(OPENING) && text.ends_with(CLOSING));
    if is_plain {
        return HeaderValue::from_str(text).ok();
    }
    HeaderValue::try_from(format!("{OPENING}{}{CLOSING}", STANDARD.encode(text))).ok()
}

pub fn decode(sent: &str) -> Option<Cow<'_, str>> {
    match sent.strip_prefix(OPENING).and_then(|rest| rest.strip_suffix(CLOSING)) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(Cow::Borrowed(sent)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_encoded_only_where_a_header_would_change_it() {
        for (text, header) in [
            ("us west", "us west"),
            ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
            ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
        ] {
            assert_eq!(encode(text).unwrap(), header);
            assert_eq!(decode(header).unwrap(), text);
        }
    }
}
