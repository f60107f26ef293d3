//! Which lines a sink wants.

use serde::Serialize;
use strum::VariantNames;

use super::line::{CHECKPOINT, SINK_FAILING};
use crate::domain::access::NamePattern;
use crate::domain::ledger::{Event, ParsedLedgerLine};
use crate::domain::primitives::Invalid;
use crate::domain::tools::{Outcome, Verdict};

#[derive(Debug, Clone, Serialize)]
pub enum SinkFilter {
    Everything,
    NeedsHuman,
    Events(Vec<NamePattern>),
}

/// Why a human should look.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AlertKind {
    Held,
    ConfidentialRefusal,
    ChangedTool,
    UnknownOutcome,
    FailingSink,
}

impl SinkFilter {
    /// A misspelt glob is refused, since the entries that it missed would not come again.
    pub fn of_events(globs: Vec<NamePattern>, audience: SinkAudience) -> Result<Self, Invalid> {
        let beside_the_ledger = match audience {
            SinkAudience::Machine => CHECKPOINT,
            SinkAudience::Human => SINK_FAILING,
        };
        let events = [Event::VARIANTS, &[beside_the_ledger]].concat();
        match globs.iter().find(|glob| !events.iter().any(|event| glob.matches(event))) {
            Some(idle) => Err(Invalid(format!(
                "`{idle}` matches no event; this kind of sink can get {}",
                events.join(", ")
            ))),
            None if globs.is_empty() => {
                Err(Invalid::new("write at least one glob, such as \"call.*\""))
            }
            None => Ok(Self::Events(globs)),
        }
    }

    pub fn takes(&self, summary: &ParsedLedgerLine) -> bool {
        match self {
            Self::Everything => true,
            Self::NeedsHuman => AlertKind::of(summary).is_some(),
            Self::Events(globs) => globs.iter().any(|glob| glob.matches(&summary.event)),
        }
    }
}

impl AlertKind {
    pub fn of(summary: &ParsedLedgerLine) -> Option<Self> {
        match (summary.event.as_str(), summary.verdict(), summary.outcome) {
            ("call.held", ..) => Some(Self::Held),
            ("call.refused", Some(Verdict::ConfidentialRefused), _) => {
                Some(Self::ConfidentialRefusal)
            }
            ("tool.changed", ..) => Some(Self::ChangedTool),
            ("call.finished", _, Some(Outcome::Unknown)) => Some(Self::UnknownOutcome),
            (SINK_FAILING, ..) => Some(Self::FailingSink),
            _ => None,
        }
    }
}

/// Who reads a sink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SinkAudience {
    /// Gets entries byte for byte, and checkpoints.
    Machine,
    /// Hears of each request once, and of other sinks that fail.
    Human,
}

/// Where a sink begins, the first time that its name is seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum SinkStart {
    Beginning,
    Now,
}
