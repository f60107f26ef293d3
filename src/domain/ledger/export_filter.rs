//! Choosing entries for an export.

use std::{str::FromStr, time::Duration};

use super::principal_filter::PrincipalFilter;
use super::{
    call_records::NoteRef, head::LedgerRow, parsed_line::ParsedLedgerLine, verify_chain::ChainError,
};
use crate::domain::access::Classification;
use crate::domain::primitives::{Digest, DigestKey, Invalid, NotePath, TenantName, Time};

const REST_OF_DAY: Duration = Duration::from_millis(24 * 60 * 60 * 1000 - 1);

/// A time as a person gives it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TimeBound {
    At(Time),
    /// A whole day in UTC, by its start.
    Day(Time),
    Ago(Duration),
}

impl TimeBound {
    pub fn start(self, now: Time) -> Time {
        match self {
            Self::At(time) | Self::Day(time) => time,
            Self::Ago(span) => now.minus(span),
        }
    }

    pub fn end(self, now: Time) -> Time {
        match self {
            Self::Day(start) => start.plus(REST_OF_DAY),
            _ => self.start(now),
        }
    }
}

impl FromStr for TimeBound {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let day = || format!("{text}T00:00:00Z").parse().ok().map(Self::Day);
        let ago = || humantime::parse_duration(text).ok().map(Self::Ago);
        text.parse().ok().map(Self::At).or_else(day).or_else(ago).ok_or_else(|| {
            Invalid::new("give a time such as 2026-01-31T09:00:00Z, a date, or a span such as 24h")
        })
    }
}

/// A filter as a person gives it.
#[derive(Debug, Clone, Default)]
pub struct ExportQuery {
    pub since: Option<TimeBound>,
    pub until: Option<TimeBound>,
    pub principal: Option<String>,
    pub classification: Option<Classification>,
    pub note: Option<NotePath>,
}

/// An entry passes if it meets every condition that is set.
#[derive(Default, PartialEq)]
pub struct ExportFilter {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub principal: Option<PrincipalFilter>,
    /// One and the same note must have this and `path_hash`.
    pub classification: Option<Classification>,
    pub path_hash: Option<Digest>,
}

impl ExportFilter {
    /// `who` is whom the query's `principal` stands for.
    pub fn new(
        query: &ExportQuery,
        who: Option<PrincipalFilter>,
        (key, tenant): (&DigestKey, &TenantName),
        now: Time,
    ) -> Self {
        Self {
            since: query.since.map(|since| since.start(now)),
            until: query.until.map(|until| until.end(now)),
            principal: who,
            classification: query.classification,
            path_hash: query.note.as_ref().map(|path| NoteRef::path_hash(key, tenant, path)),
        }
    }

    pub fn has_reversed_times(&self) -> bool {
        self.since.zip(self.until).is_some_and(|(since, until)| since > until)
    }

    pub fn wants_a_note(&self) -> bool {
        self.classification.is_some() || self.path_hash.is_some()
    }

    /// A call of a confidential tool counts as confidential, though it names no note.
    pub fn takes_tool_of(&self, entry: &ParsedLedgerLine) -> bool {
        entry.confidential
            && self.path_hash.is_none()
            && self.classification == Some(Classification::Confidential)
    }

    pub fn passes(&self, row: &LedgerRow) -> Result<bool, ChainError> {
        // A damaged ledger can still be exported whole.
        if *self == Self::default() {
            return Ok(true);
        }
        let entry = ParsedLedgerLine::read(&row.line).ok_or(ChainError::Unreadable(row.index))?;
        let ParsedLedgerLine { time, notes, .. } = &entry;
        let is_wanted = |note: &NoteRef| {
            self.classification.is_none_or(|wanted| note.classification == wanted)
                && self.path_hash.is_none_or(|wanted| note.path_hash == wanted)
        };

        Ok(self.since.is_none_or(|since| since <= *time)
            && self.until.is_none_or(|until| *time <= until)
            && self.principal.as_ref().is_none_or(|who| who.passes(&entry))
            && (!self.wants_a_note()
                || notes.iter().chain(&entry.held_notes).any(is_wanted)
                || self.takes_tool_of(&entry)))
    }
}
