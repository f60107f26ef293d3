use super::parsed_line::ParsedLedgerLine;
use crate::domain::primitives::{ConnectionId, Principal};

/// Whom a name that an auditor typed stands for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PrincipalFilter {
    /// As typed. It also stands for a principal that is spelt so.
    pub text: String,
    /// Whether it may be only a part of a name.
    pub is_partial: bool,
    /// Whether it fits more than could be listed.
    pub is_incomplete: bool,
    pub principals: Vec<Principal>,
    /// Those of a local user, whose entries name a key or a client.
    pub connections: Vec<ConnectionId>,
}

impl PrincipalFilter {
    /// Whether the entry is about one of them, or one of them made the change or the decision.
    pub fn passes(&self, entry: &ParsedLedgerLine) -> bool {
        let is_wanted = |name: &Principal| self.spells(name) || self.principals.contains(name);
        entry.principal.iter().chain(&entry.by).any(is_wanted)
            || entry.connection.is_some_and(|id| self.connections.contains(&id))
    }

    pub fn spells(&self, principal: &Principal) -> bool {
        let (name, text) = (principal.key(), self.text.to_ascii_lowercase());
        if self.is_partial { name.contains(&text) } else { name == text }
    }

    /// If not, an empty result says nothing about anybody's activity.
    pub fn names_somebody(&self) -> bool {
        !self.principals.is_empty() || !self.connections.is_empty()
    }
}
