//! The order of a listing, and a place in it.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::path::NotePath;
use crate::domain::Invalid;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Path,
    Recent,
}

impl Sort {
    /// A note's `rank` is its time of change, in milliseconds, times this.
    pub fn weight_of_time(self) -> i64 {
        match self {
            Self::Path => 0,
            Self::Recent => -1,
        }
    }
}

/// A listing is in the order of its places. A cursor is the place of the last note that was shown,
/// and so tells of no other.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Place {
    pub rank: i64,
    pub path: NotePath,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(format!("{} {}", self.rank, self.path)))
    }
}

impl FromStr for Place {
    type Err = Invalid;

    fn from_str(cursor: &str) -> Result<Self, Invalid> {
        let read = || {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
            let (rank, path) = text.split_once(' ')?;
            Some(Self { rank: rank.parse().ok()?, path: path.parse().ok()? })
        };
        read().ok_or_else(|| Invalid::new("give a `next_cursor` exactly as it came, or none"))
    }
}
