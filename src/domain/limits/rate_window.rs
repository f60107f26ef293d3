//! Keeps one connection's refusals from filling the ledger, and its requests for tokens from
//! keeping the database busy.

use std::time::Duration;

use crate::domain::primitives::Time;

const REFUSALS_PER_MINUTE: u64 = 600;
const TOKENS_PER_MINUTE: u64 = 300;
const MINUTE: Duration = Duration::from_secs(60);

/// A connection's refusals, or tokens, in the minute that began with the first of them.
#[derive(Debug)]
pub struct RateWindow {
    ends: Time,
    count: u64,
    limit: u64,
}

impl RateWindow {
    pub fn starting(now: Time) -> Self {
        Self { ends: now.plus(MINUTE), count: 0, limit: REFUSALS_PER_MINUTE }
    }

    pub fn of_tokens(now: Time) -> Self {
        Self { limit: TOKENS_PER_MINUTE, ..Self::starting(now) }
    }

    /// Counts one more. Past the limit, this says how long the caller must wait.
    pub fn count(&mut self, now: Time) -> Result<(), Duration> {
        self.count += 1;
        if self.unrecorded() == 0 { Ok(()) } else { Err(now.until(self.ends)) }
    }

    /// Whether the next refusal would be past the limit.
    pub fn is_at_limit(&self) -> bool {
        self.count >= self.limit
    }

    pub fn is_over(&self, now: Time) -> bool {
        self.ends <= now
    }

    pub fn unrecorded(&self) -> u64 {
        self.count.saturating_sub(self.limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::fixtures::now;

    #[test]
    fn past_600_refusals_the_rest_are_counted_and_told_to_wait_out_the_minute() {
        let mut window = RateWindow::starting(now());
        assert!((0..600).all(|_| window.count(now()).is_ok()));
        assert_eq!(window.unrecorded(), 0);

        let later = now().plus(Duration::from_secs(45));
        assert_eq!([window.count(later), window.count(later)], [Err(Duration::from_secs(15)); 2]);
        assert_eq!(window.unrecorded(), 2);
    }

    #[test]
    fn a_flood_is_over_a_minute_after_it_began() {
        let is_over =
            |millis| RateWindow::starting(now()).is_over(now().plus(Duration::from_millis(millis)));
        assert_eq!([59_999, 60_000].map(is_over), [false, true]);
    }
}
