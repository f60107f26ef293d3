use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::domain::primitives::{Invalid, normalize};

/// How closely data is kept. The same scale is a zone's clearance.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    SerializeDisplay,
    DeserializeFromStr,
    strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum Classification {
    Public,
    Internal,
    Confidential,
}

impl Classification {
    pub const ALL: [Self; 3] = [Self::Public, Self::Internal, Self::Confidential];
}

impl FromStr for Classification {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let folded = normalize(text);
        Self::ALL.into_iter().find(|known| known.to_string() == folded).ok_or_else(|| {
            Invalid::new("a classification is `public`, `internal` or `confidential`")
        })
    }
}
