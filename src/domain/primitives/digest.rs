use std::{fmt, str::FromStr};

use hmac::{Hmac, Mac, digest::Key};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;

use super::validation_error::Invalid;

/// 32 bytes of SHA-256 or HMAC-SHA-256, written in hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// SHA-256 of the salt and then the bytes.
    pub fn salted(salt: &[u8], bytes: &[u8]) -> Self {
        Self(Sha256::new().chain_update(salt).chain_update(bytes).finalize().into())
    }

    pub fn equals_in_constant_time(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }

    /// The first `bytes` bytes in hex, for names that need not resist an attacker.
    pub fn short(&self, bytes: usize) -> String {
        hex::encode(self.0.get(..bytes).unwrap_or(&self.0))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        hex::FromHex::from_hex(text)
            .map(Self)
            .map_err(|_| Invalid::new("a digest is 64 hex digits"))
    }
}

/// The install's secret for digests of guessable things. It is never exported, so a reader of the
/// ledger cannot test a guess at a path or an argument.
#[derive(Clone)]
pub struct DigestKey(Hmac<Sha256>);

/// What a keyed digest is for. Digests made for one purpose say nothing about another's.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DigestPurpose {
    Action,
    Change,
    EquivalentAction,
    RefreshToken,
    Identity,
    Salt,
    NotePath,
    IdempotencyKey,
    IdempotentCall,
    Settings,
    SignIn,
    Standing,
    StaticToken,
}

impl DigestKey {
    pub fn new(secret: &[u8; 32]) -> Self {
        // HMAC pads a short key with zeros; doing so here makes the constructor infallible.
        let mut padded = Key::<Hmac<Sha256>>::default();
        padded.iter_mut().zip(secret).for_each(|(slot, byte)| *slot = *byte);
        Self(Hmac::new(&padded))
    }

    pub fn digest(&self, purpose: DigestPurpose, parts: &[&[u8]]) -> Digest {
        let mut mac = self.0.clone();
        for part in [<&str>::from(purpose).as_bytes()].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        Digest(mac.finalize().into_bytes().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_purpose_and_part_boundaries_all_change_a_keyed_digest() {
        let key = DigestKey::new(&[1; 32]);
        let digest = key.digest(DigestPurpose::Salt, &[b"ab", b"c"]);
        assert_ne!(digest, key.digest(DigestPurpose::Salt, &[b"a", b"bc"]));
        assert_ne!(digest, key.digest(DigestPurpose::NotePath, &[b"ab", b"c"]));
        assert_ne!(digest, DigestKey::new(&[2; 32]).digest(DigestPurpose::Salt, &[b"ab", b"c"]));
    }
}
