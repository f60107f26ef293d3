//! Which lines a sink wants.

use serde::Serialize;
use strum::VariantNames;

use super::{
    Audience,
    line::{CHECKPOINT, Gist, SINK_FAILING},
};
use crate::domain::{
    Invalid, execution::Outcome, ledger::entry::Event, policy::pattern::Pattern, verdict::Verdict,
};

#[derive(Debug, Clone, Serialize)]
pub enum Selection {
    Everything,
    NeedsHuman,
    Events(Vec<Pattern>),
}

/// Why a human should look.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    Held,
    ConfidentialRefusal,
    ChangedTool,
    UnknownOutcome,
    FailingSink,
}

impl Selection {
    /// A misspelt glob is refused, since the entries that it missed would not come again.
    pub fn of_events(globs: Vec<Pattern>, audience: Audience) -> Result<Self, Invalid> {
        let beside_the_ledger = match audience {
            Audience::Machine => CHECKPOINT,
            Audience::Human => SINK_FAILING,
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

    pub fn takes(&self, gist: &Gist) -> bool {
        match self {
            Self::Everything => true,
            Self::NeedsHuman => Concern::of(gist).is_some(),
            Self::Events(globs) => globs.iter().any(|glob| glob.matches(&gist.event)),
        }
    }
}

impl Concern {
    pub fn of(gist: &Gist) -> Option<Self> {
        match (gist.event.as_str(), gist.verdict, gist.outcome) {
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
