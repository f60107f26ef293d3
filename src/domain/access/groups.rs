use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

/// Names of groups. They are compared exactly, as two of a provider's may differ only in letter case.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Groups(BTreeSet<String>);

impl Groups {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }
}

impl<T: AsRef<str>> FromIterator<T> for Groups {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().trim().to_owned());
        Self(names.filter(|name| !name.is_empty()).collect())
    }
}

impl fmt::Display for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.iter()).join(", "))
    }
}
