//! Choosing entries for an export.

use std::{str::FromStr, time::Duration};

use super::{
    call_records::NoteRef, head::LedgerRow, parsed_line::ParsedLedgerLine, verify_chain::ChainError,
};
use crate::domain::access::Classification;
use crate::domain::primitives::{Digest, Invalid, Time};

const REST_OF_DAY: Duration = Duration::from_millis(24 * 60 * 60 * 1000 - 1);

/// A time as a person gives it.
#[derive(Debug, Clone, Copy)]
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

/// An entry passes if it meets every condition that is set.
#[derive(Default, PartialEq)]
pub struct ExportFilter {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Whom the entry is about, or who made the change or the decision.
    pub principal: Option<String>,
    /// One and the same note must have this and `path_hash`.
    pub classification: Option<Classification>,
    pub path_hash: Option<Digest>,
}

impl ExportFilter {
    pub fn wants_a_note(&self) -> bool {
        self.classification.is_some() || self.path_hash.is_some()
    }

    pub fn passes(&self, row: &LedgerRow) -> Result<bool, ChainError> {
        // A damaged ledger can still be exported whole.
        if *self == Self::default() {
            return Ok(true);
        }
        let ParsedLedgerLine { time, principal, by, notes, .. } =
            ParsedLedgerLine::read(&row.line).ok_or(ChainError::Unreadable(row.index))?;
        let names = |wanted| principal.iter().chain(&by).any(|name| name.as_str() == wanted);
        let is_wanted = |note: &NoteRef| {
            self.classification.is_none_or(|wanted| note.classification == wanted)
                && self.path_hash.is_none_or(|wanted| note.path_hash == wanted)
        };

        Ok(self.since.is_none_or(|since| since <= time)
            && self.until.is_none_or(|until| time <= until)
            && self.principal.as_deref().is_none_or(names)
            && (!self.wants_a_note() || notes.iter().any(is_wanted)))
    }
}
