use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::domain::access::Trust;
use crate::domain::primitives::{Invalid, Json};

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
pub enum Risk {
    Read,
    Write,
    Destructive,
}

impl Risk {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Destructive];

    /// What a tool's annotations say, if anything. As in MCP, a write is destructive unless denied.
    pub fn annotated(definition: &Json) -> Option<Self> {
        let hint = |key| match definition.get("annotations")?.get(key)? {
            Json::Bool(flag) => Some(*flag),
            _ => None,
        };
        match (hint("readOnlyHint"), hint("destructiveHint")) {
            (Some(true), _) => Some(Self::Read),
            (_, Some(false)) => Some(Self::Write),
            (Some(false), None) | (_, Some(true)) => Some(Self::Destructive),
            (None, None) => None,
        }
    }

    /// The trust that a connection needs to run such a tool with no human.
    pub fn autonomy_floor(self) -> Trust {
        Trust::at_most(match self {
            Self::Read => 0,
            Self::Write => 50,
            Self::Destructive => 80,
        })
    }
}

impl FromStr for Risk {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let known =
            Self::ALL.into_iter().find(|risk| risk.to_string().eq_ignore_ascii_case(text.trim()));
        known.ok_or_else(|| Invalid::new("a risk is `read`, `write` or `destructive`"))
    }
}
