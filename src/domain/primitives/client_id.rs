use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{digest::Digest, validation_error::Invalid};

const MAX_ID_BYTES: usize = 512;

/// One that we issued, or the address of a metadata document.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct ClientId(String);

impl ClientId {
    pub fn new(entropy: [u8; 16]) -> Self {
        Self(format!("dw_client_{}", hex::encode(entropy)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How the ledger names it, since a stranger may have chosen the text.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

impl FromStr for ClientId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.len() <= MAX_ID_BYTES && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(Self(text.to_owned()));
        }
        Err(Invalid(format!("a client's id has at most {MAX_ID_BYTES} visible ASCII characters")))
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
