use std::{fmt, str::FromStr, sync::OnceLock};

use globset::{Glob, GlobBuilder, GlobMatcher};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::domain::primitives::Invalid;

const MAX_LENGTH: usize = 256;

/// A glob over names, such as `files_*`. Letter case does not matter, so that a `Delete` cannot
/// slip past a ban on `delete`.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr)]
pub struct NamePattern {
    glob: Glob,
    compiled: OnceLock<GlobMatcher>,
}

impl NamePattern {
    pub fn exactly(name: &str) -> Result<Self, Invalid> {
        globset::escape(name).parse()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.compiled.get_or_init(|| self.glob.compile_matcher()).is_match(name)
    }
}

impl PartialEq for NamePattern {
    fn eq(&self, other: &Self) -> bool {
        self.glob.glob().eq_ignore_ascii_case(other.glob.glob())
    }
}

impl FromStr for NamePattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        if text.is_empty()
            || text.len() > MAX_LENGTH
            || !text.bytes().all(|byte| byte.is_ascii_graphic())
        {
            return Err(Invalid(format!(
                "a glob has 1 to {MAX_LENGTH} ASCII characters and no spaces, as in `files_*` or `{{a,b}}`"
            )));
        }
        let glob = GlobBuilder::new(text).case_insensitive(true).build();
        Ok(Self {
            glob: glob.map_err(|fault| Invalid(fault.to_string()))?,
            compiled: OnceLock::new(),
        })
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.glob.glob())
    }
}
