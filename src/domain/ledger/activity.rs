//! Small summaries of a ledger, kept so that no page has to read all of it.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::parsed_line::{EntryCategory, ParsedLedgerLine};
use crate::domain::primitives::{ConnectionId, Time};
use crate::domain::tools::Verdict;

const HOUR: Duration = Duration::from_secs(3600);
const RECENT_ENTRIES: usize = 15;

/// What is remembered of one connection.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConnectionRecentUse {
    pub last_use: Option<Time>,
    /// The indexes of its latest entries, oldest first.
    pub recent: Vec<u64>,
}

/// How many calls got one verdict in the hour from `starts_at`.
#[derive(Debug, Clone, PartialEq)]
pub struct HourlyCount {
    pub starts_at: Time,
    pub verdict: Verdict,
    pub calls: u64,
}

/// What a run of entries changes in the summaries.
#[derive(Debug, Default)]
pub struct ActivityDelta {
    /// To be added.
    pub counts: Vec<HourlyCount>,
    /// To replace those stored.
    pub connection_activity: HashMap<ConnectionId, ConnectionRecentUse>,
}

impl ActivityDelta {
    /// `connection_activity` are those of the entries' connections, as they stood before.
    pub fn of(
        entries: &[ParsedLedgerLine],
        mut connection_activity: HashMap<ConnectionId, ConnectionRecentUse>,
    ) -> Self {
        let mut counts = HashMap::<_, u64>::new();
        for entry in entries.iter().filter(|entry| !entry.is_routine()) {
            if let Some((verdict, calls)) = entry.verdicts() {
                *counts.entry((floor(entry.time, HOUR).millis(), verdict)).or_default() += calls;
            }
            if let Some(connection) = entry.connection {
                connection_activity.entry(connection).or_default().extend(entry);
            }
        }
        let counts = counts.into_iter().map(|((hour, verdict), calls)| HourlyCount {
            starts_at: Time::from_millis(hour),
            verdict,
            calls,
        });
        Self { counts: counts.collect(), connection_activity }
    }
}

impl ConnectionRecentUse {
    fn extend(&mut self, entry: &ParsedLedgerLine) {
        if entry.verdicts().is_some() {
            self.last_use = Some(entry.time);
        }
        self.recent.push(entry.index);
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_ENTRIES));
    }
}

/// How far back a chart goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ChartPeriod {
    #[default]
    Day,
    Week,
    Month,
}

/// The calls in one step of a period.
#[derive(Debug, Clone, PartialEq)]
pub struct IntervalCounts {
    pub starts_at: Time,
    pub allowed: u64,
    pub held: u64,
    pub refused: u64,
}

impl ChartPeriod {
    pub fn start(self, now: Time) -> Time {
        let (step, steps) = self.division();
        floor(now, step).minus(step * (steps - 1))
    }

    /// Every step up to the one that `now` is in, empty or not.
    pub fn steps(self, counts: &[HourlyCount], now: Time) -> Vec<IntervalCounts> {
        let (step, steps) = self.division();
        let mut sums = HashMap::<_, u64>::new();
        for count in counts {
            let place = (floor(count.starts_at, step).millis(), EntryCategory::of(count.verdict));
            *sums.entry(place).or_default() += count.calls;
        }
        let at = |starts_at: Time| {
            let calls = |topic| sums.get(&(starts_at.millis(), topic)).copied().unwrap_or(0);
            let [allowed, held, refused] =
                [EntryCategory::Allowed, EntryCategory::Held, EntryCategory::Refused].map(calls);
            IntervalCounts { starts_at, allowed, held, refused }
        };
        (0..steps).map(|number| at(self.start(now).plus(step * number))).collect()
    }

    fn division(self) -> (Duration, u32) {
        match self {
            Self::Day => (HOUR, 24),
            Self::Week => (HOUR * 6, 28),
            Self::Month => (HOUR * 24, 30),
        }
    }
}

fn floor(time: Time, step: Duration) -> Time {
    Time::from_millis(time.millis() - time.millis() % step.as_millis() as i64)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::domain::testing::fixtures::connection;

    fn entry(index: u64, time: &str, mut fields: Value) -> ParsedLedgerLine {
        fields["index"] = index.into();
        fields["time"] = format!("2026-01-02T{time}:00Z").into();
        fields["event"] = "call".into();
        fields["connection"] = json!(connection("chat").id);
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn each_call_counts_once_in_its_hour_and_only_a_call_is_a_use() {
        let entries = [
            entry(0, "09:59", json!({"verdict": "allowed"})),
            entry(1, "10:00", json!({"outcome": "ok"})),
            entry(2, "10:00", json!({"verdict": "approval_required"})),
            entry(3, "10:30", json!({"count": 40})),
            entry(4, "10:45", json!({"decision": "DENY"})),
        ];
        let delta = ActivityDelta::of(&entries, HashMap::new());
        let steps = ChartPeriod::Day.steps(&delta.counts, entries[4].time);
        let calls: Vec<_> =
            steps.iter().map(|step| (step.allowed, step.held, step.refused)).collect();
        assert_eq!(calls[21..], [(0, 0, 0), (1, 0, 0), (0, 1, 40)]);
        let activity =
            ConnectionRecentUse { last_use: Some(entries[3].time), recent: vec![0, 2, 3, 4] };
        assert_eq!(delta.connection_activity[&connection("chat").id], activity);
    }

    #[test]
    fn a_trace_keeps_only_the_latest_entries() {
        let call = |index| entry(index, "10:00", json!({"verdict": "allowed"}));
        let earlier = ActivityDelta::of(&Vec::from_iter((0..90).map(call)), HashMap::new());
        let later =
            ActivityDelta::of(&Vec::from_iter((90..100).map(call)), earlier.connection_activity);
        assert_eq!(
            later.connection_activity[&connection("chat").id].recent,
            Vec::from_iter(85..100)
        );
    }
}
