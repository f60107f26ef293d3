use super::parsed_line::{EntryCategory, ParsedLedgerLine};
use super::principal_filter::PrincipalFilter;
use crate::domain::primitives::ConnectionId;

/// An entry passes if it meets every condition that is set.
#[derive(Debug, Default, PartialEq)]
pub struct EntryFilter {
    pub topic: Option<EntryCategory>,
    pub connection: Option<ConnectionId>,
    pub who: Option<PrincipalFilter>,
    /// A part of the tool's name.
    pub tool: String,
}

impl EntryFilter {
    pub fn passes(&self, summary: &ParsedLedgerLine) -> bool {
        !summary.is_routine()
            && self.topic.is_none_or(|topic| summary.is_about(topic))
            && self.connection.is_none_or(|connection| summary.connection == Some(connection))
            && self.who.as_ref().is_none_or(|who| who.passes(summary))
            && has_part(summary.tool.as_deref().unwrap_or_default(), &self.tool)
    }
}

fn has_part(name: &str, part: &str) -> bool {
    part.is_empty() || name.to_lowercase().contains(&part.to_lowercase())
}
