use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::VariantArray;

use crate::domain::primitives::Invalid;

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
pub enum JwtAlgorithm {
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

impl FromStr for JwtAlgorithm {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_meant = |known: &Self| known.to_string().eq_ignore_ascii_case(text.trim());
        Self::VARIANTS.iter().copied().find(is_meant).ok_or_else(|| {
            let known: Vec<_> = Self::VARIANTS.iter().map(Self::to_string).collect();
            Invalid(format!("write an asymmetric algorithm: {}", known.join(", ")))
        })
    }
}
