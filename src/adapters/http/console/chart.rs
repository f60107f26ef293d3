//! Verdicts over time, as stacked bars.

use askama::Template;

use super::human_format;
use crate::domain::ledger::{EntryCategory, IntervalCounts};

const HEIGHT: u64 = 1000;
/// One refusal among a million calls must still show.
const THINNEST: u64 = 12;

#[derive(Template)]
#[template(path = "chart.html")]
pub struct VerdictChart<'a> {
    steps: &'a [IntervalCounts],
    /// The number of calls at the top of the scale.
    ceiling: u64,
    totals: [(EntryCategory, u64); 3],
}

struct ChartSegment {
    topic: EntryCategory,
    top: i64,
    height: u64,
}

impl<'a> VerdictChart<'a> {
    pub fn of(steps: &'a [IntervalCounts]) -> Self {
        let total = |calls: fn(&IntervalCounts) -> u64| steps.iter().map(calls).sum();
        let tallest = steps.iter().map(|step| step.allowed + step.held + step.refused).max();
        let totals = [
            (EntryCategory::Allowed, total(|step| step.allowed)),
            (EntryCategory::Held, total(|step| step.held)),
            (EntryCategory::Refused, total(|step| step.refused)),
        ];
        Self { steps, ceiling: round_above(tallest.unwrap_or(0)), totals }
    }

    pub fn is_empty(&self) -> bool {
        self.totals.iter().all(|(_, calls)| *calls == 0)
    }

    fn blocks(&self, step: &IntervalCounts) -> Vec<ChartSegment> {
        let mut top = HEIGHT as i64;
        let stack = [
            (EntryCategory::Allowed, step.allowed),
            (EntryCategory::Held, step.held),
            (EntryCategory::Refused, step.refused),
        ];
        let block = |(topic, calls): (EntryCategory, u64)| {
            let height = (calls * HEIGHT / self.ceiling).max(THINNEST);
            top -= height as i64;
            ChartSegment { topic, top, height }
        };
        stack.into_iter().filter(|(_, calls)| *calls > 0).map(block).collect()
    }
}

/// A round, even number, so that the middle of the scale is one too.
fn round_above(calls: u64) -> u64 {
    let unit = 10u64.pow(calls.max(1).ilog10()).max(2);
    calls.max(1).next_multiple_of(unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_ends_on_a_round_number() {
        assert_eq!([0, 1, 7, 10, 11, 4321].map(round_above), [2, 2, 8, 10, 20, 5000]);
    }
}
