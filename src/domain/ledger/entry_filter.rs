use std::ops::RangeInclusive;

use super::call_records::NoteRef;
use super::parsed_line::{EntryCategory, ParsedLedgerLine};
use super::principal_filter::PrincipalFilter;
use super::terms::LedgerTerm;
use crate::domain::primitives::{ConnectionId, Digest, Time};

/// An entry passes if it meets every condition that is set.
pub struct EntryFilter {
    pub topic: Option<EntryCategory>,
    pub connection: Option<ConnectionId>,
    pub who: Option<PrincipalFilter>,
    /// A part of the tool's name.
    pub tool: String,
    pub times: RangeInclusive<Time>,
    /// The digests of paths, each with the time for which it is wanted.
    pub notes: Option<Vec<(Digest, RangeInclusive<Time>)>>,
}

impl EntryFilter {
    pub fn passes(&self, entry: &ParsedLedgerLine) -> bool {
        let is_wanted = match self.notes {
            Some(_) => entry.named_notes().any(|note| self.wants(note, entry.time)),
            None => !entry.is_routine(),
        };
        is_wanted
            && self.times.contains(&entry.time)
            && self
                .topic
                .is_none_or(|topic| entry.is_about(topic) || self.takes_outcome(topic, entry))
            && self.connection.is_none_or(|connection| entry.connection == Some(connection))
            && self.who.as_ref().is_none_or(|who| who.passes(entry))
            && has_part(entry.tool.as_deref().unwrap_or_default(), &self.tool)
    }

    pub fn wants(&self, note: &NoteRef, time: Time) -> bool {
        self.notes
            .iter()
            .flatten()
            .any(|(hash, times)| *hash == note.path_hash && times.contains(&time))
    }

    /// Every entry that passes has one of these. `None` if there are no such terms.
    pub fn terms(&self) -> Option<Vec<LedgerTerm>> {
        let notes = self
            .notes
            .as_ref()
            .map(|all| all.iter().map(|(hash, _)| LedgerTerm::of(hash)).collect());
        let who = self.who.as_ref().filter(|it| it.names_somebody() && !it.is_incomplete);
        let who = who.map(|PrincipalFilter { principals, connections, .. }| {
            let principals = principals.iter().map(|it| LedgerTerm::of(it.key()));
            principals.chain(connections.iter().map(LedgerTerm::of)).collect()
        });
        notes.or(self.connection.map(|id| vec![LedgerTerm::of(id)])).or(who)
    }

    /// Of an allowed call, it is the outcome that names the notes.
    fn takes_outcome(&self, topic: EntryCategory, entry: &ParsedLedgerLine) -> bool {
        self.notes.is_some() && topic == EntryCategory::Allowed && entry.outcome.is_some()
    }
}

fn has_part(name: &str, part: &str) -> bool {
    part.is_empty() || name.to_lowercase().contains(&part.to_lowercase())
}
