//! The order of a listing, and a place in it.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::domain::primitives::{Invalid, NotePath};

pub const NO_CURSOR: &str = "give a `next_cursor` exactly as it came, or none";

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SortOrder {
    #[default]
    Path,
    Recent,
}

impl SortOrder {
    /// A note's `rank` is its time of change, in milliseconds, times this.
    pub fn weight_of_time(self) -> i64 {
        match self {
            Self::Path => 0,
            Self::Recent => -1,
        }
    }
}

/// A listing is in the order of its places.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey {
    pub rank: i64,
    pub path: NotePath,
}

/// The place of the last task that was shown.
#[derive(SerializeDisplay, DeserializeFromStr)]
pub struct TaskCursor {
    pub path: NotePath,
    pub line: usize,
}

impl fmt::Display for TaskCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

impl FromStr for TaskCursor {
    type Err = Invalid;

    fn from_str(cursor: &str) -> Result<Self, Invalid> {
        let read = |(path, line): (&str, &str)| {
            Some(Self { path: path.parse().ok()?, line: line.parse().ok()? })
        };
        cursor.rsplit_once(':').and_then(read).ok_or_else(|| Invalid::new(NO_CURSOR))
    }
}

/// The place of the last note that was shown, which tells of no other.
#[derive(SerializeDisplay, DeserializeFromStr)]
pub struct ListCursor {
    sort: SortOrder,
    place: SortKey,
}

impl ListCursor {
    pub fn new(sort: SortOrder, place: SortKey) -> Self {
        Self { sort, place }
    }

    pub fn place_in(self, sort: SortOrder) -> Result<SortKey, Invalid> {
        if sort == self.sort {
            return Ok(self.place);
        }
        let own = self.sort;
        Err(Invalid(format!(
            "that cursor is for `sort: {own}`; pass that, or leave the cursor out"
        )))
    }
}

impl fmt::Display for ListCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sort, place: SortKey { rank, path } } = self;
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(format!("{sort} {rank} {path}")))
    }
}

impl FromStr for ListCursor {
    type Err = Invalid;

    fn from_str(cursor: &str) -> Result<Self, Invalid> {
        let read = || {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
            let mut parts = text.splitn(3, ' ');
            let (name, rank, path) = (parts.next()?, parts.next()?, parts.next()?);
            let sort = name.parse().ok()?;
            Some(Self {
                sort,
                place: SortKey { rank: rank.parse().ok()?, path: path.parse().ok()? },
            })
        };
        read().ok_or_else(|| Invalid::new(NO_CURSOR))
    }
}
