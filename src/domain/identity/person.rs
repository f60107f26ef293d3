//! A person is whoever stands behind connections: a user, or the subject of an issuer's tokens.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::domain::primitives::{Digest, Principal, normalize, to_text};

/// So that a new name at the provider does not hide someone from a search for the old one.
const MAX_FORMER_NAMES: usize = 8;

/// Someone as an identity provider knows them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub issuer: String,
    pub id: String,
}

/// What a provider last called a subject. The ledger holds none of it, and no call is decided on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub subject: Subject,
    pub username: Option<String>,
    pub name: Option<String>,
    pub email: Option<String>,
    pub former_names: Vec<String>,
}

/// What to show in place of principals that are digests.
#[derive(Debug, Clone, Default)]
pub struct PersonLabels(pub HashMap<Principal, String>);

impl Subject {
    /// The same through every client, and in every install.
    pub fn principal(&self) -> Principal {
        Principal::of_subject(&Digest::of(to_text(&[&self.issuer, &self.id])))
    }
}

impl Person {
    pub fn principal(&self) -> Principal {
        self.subject.principal()
    }

    /// What to name their user and their connections after, as many subjects are opaque.
    pub fn nickname(&self) -> &str {
        self.username.as_ref().or(self.email.as_ref()).unwrap_or(&self.subject.id)
    }

    pub fn label(&self) -> String {
        let name = self.name.as_deref().unwrap_or(self.nickname());
        match self.email.as_ref().or(self.username.as_ref()).filter(|address| *address != name) {
            Some(address) => format!("{name} ({address})"),
            None => name.to_owned(),
        }
    }

    /// All that they can be found by, in folded form.
    pub fn search_names(&self) -> Vec<String> {
        let principal = self.principal().to_string();
        let names = self.names().chain(&self.former_names).chain([&self.subject.id, &principal]);
        names.map(|name| normalize(name)).collect()
    }

    /// What this token leaves out stays as it was.
    pub fn over(self, earlier: Self) -> Self {
        let mut now = Self {
            username: self.username.or(earlier.username.clone()),
            name: self.name.or(earlier.name.clone()),
            email: self.email.or(earlier.email.clone()),
            ..self
        };
        let all = earlier.names().chain(&earlier.former_names);
        let former = all.filter(|old| now.names().all(|name| name != *old));
        now.former_names = former.take(MAX_FORMER_NAMES).cloned().collect();
        now
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.username, &self.name, &self.email].into_iter().flatten()
    }
}

impl PersonLabels {
    pub fn of(&self, principal: &Principal) -> String {
        self.0.get(principal).cloned().unwrap_or_else(|| principal.to_string())
    }
}
