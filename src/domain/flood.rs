//! Keeps one connection's refusals from filling the ledger.

use std::time::Duration;

use super::time::Time;

const RECORDED_PER_MINUTE: u64 = 600;
const MINUTE: Duration = Duration::from_secs(60);

/// A connection's refusals in the minute that began with the first of them.
#[derive(Debug)]
pub struct Flood {
    ends: Time,
    refusals: u64,
}

impl Flood {
    pub fn starting(now: Time) -> Self {
        Self { ends: now.plus(MINUTE), refusals: 0 }
    }

    /// Counts a refusal. Past the limit it gets no entry, and this says how long the caller must wait.
    pub fn count(&mut self, now: Time) -> Result<(), Duration> {
        self.refusals += 1;
        if self.unrecorded() == 0 { Ok(()) } else { Err(now.until(self.ends)) }
    }

    pub fn is_over(&self, now: Time) -> bool {
        self.ends <= now
    }

    pub fn unrecorded(&self) -> u64 {
        self.refusals.saturating_sub(RECORDED_PER_MINUTE)
    }
}
