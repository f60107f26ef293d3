use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::domain::primitives::Invalid;

/// How far a connection may act alone, from 0 to 100. The same scale is a tool's autonomy floor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Trust(u8);

impl Trust {
    const OUT_OF_RANGE: &str = "write a whole number from 0 to 100";

    pub fn at_most(level: u8) -> Self {
        Self(level.min(100))
    }
}

impl Default for Trust {
    fn default() -> Self {
        Self(55)
    }
}

impl TryFrom<i64> for Trust {
    type Error = Invalid;

    fn try_from(level: i64) -> Result<Self, Invalid> {
        let level = u8::try_from(level).ok().filter(|level| *level <= 100);
        level.map(Self).ok_or_else(|| Invalid::new(Self::OUT_OF_RANGE))
    }
}

impl From<Trust> for i64 {
    fn from(Trust(level): Trust) -> Self {
        level.into()
    }
}

impl FromStr for Trust {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.trim().parse::<i64>().map_err(|_| Invalid::new(Self::OUT_OF_RANGE))?.try_into()
    }
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
