use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::validation_error::Invalid;

/// Enough for any key, signature or id that an authenticator makes.
const MAX_BYTES: usize = 1024;

/// A few bytes, written in unpadded base64url as WebAuthn writes them.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Base64Url(pub Vec<u8>);

impl fmt::Display for Base64Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(&self.0))
    }
}

impl FromStr for Base64Url {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok().filter(|it| it.len() <= MAX_BYTES);
        bytes
            .map(Self)
            .ok_or_else(|| Invalid(format!("write up to {MAX_BYTES} bytes in base64url")))
    }
}
