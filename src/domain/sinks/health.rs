use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{line::SinkLine, outage::SinkOutage};
use crate::domain::primitives::{SinkName, TenantName, Time};

/// How long a sink may fail before a human is told.
const TOLERATED: Duration = Duration::from_secs(5 * 60);
/// A sink that refuses more lines than this on end is at fault itself, or it could lose them all.
const MAX_REJECTED_IN_A_ROW: u32 = 10;

/// All that is remembered of one tenant's sink, beside its cursor.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SinkHealth {
    pub failure: Option<SinkFailure>,
    /// How many lines were skipped because the sink would never accept them.
    pub rejected: u64,
    /// How many of them since it last accepted one.
    pub rejected_in_a_row: u32,
    pub last_rejection: Option<String>,
    /// The size of the last checkpoint that it was sent.
    pub checkpointed: u64,
    /// The outages of other sinks that it has told its human of.
    pub announced: Vec<SinkOutage>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_accepted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SinkFailure {
    pub since: Time,
    pub cause: String,
}

#[derive(Debug, Serialize)]
pub struct SinkStatus {
    pub tenant: TenantName,
    pub name: SinkName,
    pub kind: &'static str,
    /// How many entries it has yet to deal with.
    pub lag: u64,
    pub rejected: u64,
    pub failing_since: Option<Time>,
    pub last_error: Option<String>,
    /// Whether it is known ever to have taken a line.
    pub was_reached: bool,
}

impl SinkHealth {
    pub fn fail(&mut self, cause: String, now: Time) {
        let since = self.failure.as_ref().map_or(now, |failure| failure.since);
        self.failure = Some(SinkFailure { since, cause });
    }

    /// Gives the failure that this ends.
    pub fn accept(&mut self) -> Option<SinkFailure> {
        (self.rejected_in_a_row, self.has_accepted) = (0, true);
        self.failure.take()
    }

    pub fn may_reject(&self) -> bool {
        self.rejected_in_a_row < MAX_REJECTED_IN_A_ROW
    }

    pub fn reject(&mut self, line: &SinkLine, cause: &str) {
        let what = line.index().map_or(line.summary.event.clone(), |at| format!("entry {at}"));
        self.failure = None;
        self.rejected += 1;
        self.rejected_in_a_row += 1;
        self.last_rejection = Some(format!("{what} was skipped: {cause}"));
    }

    /// Why it is failing now, or else why it last rejected a line.
    pub fn last_error(&self) -> Option<String> {
        let failure = self.failure.as_ref().map(|failure| failure.cause.clone());
        failure.or_else(|| self.last_rejection.clone())
    }

    /// `None` until a failure has lasted long enough to need a human.
    pub fn outage(&self, sink: &SinkName, now: Time) -> Option<SinkOutage> {
        let since = self.failure.as_ref()?.since;
        (since.plus(TOLERATED) <= now).then(|| SinkOutage { sink: sink.clone(), since })
    }
}

/// The name under which a sink's place in the ledger is kept.
pub fn cursor_of(sink: &SinkName) -> String {
    format!("sink:{sink}")
}
