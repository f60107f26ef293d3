use std::{collections::BTreeSet, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::domain::primitives::Invalid;

/// What kind of request a credential may make. Any scope may initialize and list.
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
pub enum Scope {
    #[strum(serialize = "mcp:service")]
    Service,
    #[strum(serialize = "mcp:tools")]
    Tools,
    #[strum(serialize = "mcp:resources")]
    Resources,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Service, Self::Tools, Self::Resources];
}

impl FromStr for Scope {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::ALL
            .into_iter()
            .find(|known| known.to_string() == text.trim())
            .ok_or_else(|| Invalid::new("a scope is `mcp:service`, `mcp:tools` or `mcp:resources`"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Scopes(BTreeSet<Scope>);

impl Scopes {
    pub fn all() -> Self {
        Scope::ALL.into_iter().collect()
    }

    pub fn cover(&self, needed: Scope) -> bool {
        self.0.contains(&needed) || (needed == Scope::Service && !self.0.is_empty())
    }
}

impl FromIterator<Scope> for Scopes {
    fn from_iter<I: IntoIterator<Item = Scope>>(scopes: I) -> Self {
        Self(scopes.into_iter().collect())
    }
}

/// Separated by spaces, as OAuth writes them.
impl std::fmt::Display for Scopes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(Scope::to_string).collect::<Vec<_>>().join(" "))
    }
}
