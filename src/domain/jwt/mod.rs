//! Access tokens from another authorization server: what one says, and what that is worth here.

pub mod claims;
pub mod identity;
pub mod issuer;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::VariantArray;

use super::Invalid;

/// Why a token is not accepted. It is for the operator's log, and repeats nothing of the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Rejection(pub &'static str);

/// Only asymmetric ones: with a shared secret, whoever can check a token can make one.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    SerializeDisplay,
    DeserializeFromStr,
    strum::Display,
    VariantArray,
)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Algorithm {
    Rs256,
    Rs384,
    Rs512,
    Ps256,
    Ps384,
    Ps512,
    Es256,
    Es384,
    #[strum(serialize = "EdDSA")]
    EdDsa,
}

impl FromStr for Algorithm {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_meant = |known: &Self| known.to_string().eq_ignore_ascii_case(text.trim());
        Self::VARIANTS.iter().copied().find(is_meant).ok_or_else(|| {
            let known: Vec<_> = Self::VARIANTS.iter().map(Self::to_string).collect();
            Invalid(format!("write an asymmetric algorithm: {}", known.join(", ")))
        })
    }
}
