use std::time::Duration;

use crate::domain::primitives::Time;

const BURST: u32 = 40;
const DAY: Duration = Duration::from_secs(24 * 3600);
const INTERVAL: Duration = Duration::from_secs(6);

/// Keeps messages under ntfy's default limit of 60 and then one each 5 s, with room for a phone
/// that shares the server's address.
#[derive(Default)]
pub struct PushBurstLimit {
    /// When the whole burst is available again.
    rested_at: Option<Time>,
}

impl PushBurstLimit {
    /// Never more than one interval, even if the clock was set back.
    pub fn wait(&self, now: Time) -> Duration {
        let owed = now.until(self.rested_at.unwrap_or(now));
        owed.saturating_sub(INTERVAL * (BURST - 1)).min(INTERVAL)
    }

    pub fn spend(&mut self, now: Time) {
        self.rested_at = Some(self.rested_at.unwrap_or(now).max(now).plus(INTERVAL));
    }

    /// The server says that nothing is left.
    pub fn exhaust(&mut self, now: Time) {
        self.rested_at = Some(now.plus(INTERVAL * BURST));
    }
}

/// Spreads a day's messages, and keeps some back for approvals. Two fifths can go at once and the
/// rest come evenly, so that no 24 hours hold more than the limit.
pub struct PushDailyLimit {
    burst: u32,
    interval: Duration,
    rested_at: Option<Time>,
}

impl PushDailyLimit {
    pub const LEAST: u32 = 10;

    pub fn of(messages: u32) -> Self {
        let burst = messages.max(Self::LEAST) / 5 * 2;
        Self { burst, interval: DAY / (messages.max(Self::LEAST) - burst), rested_at: None }
    }

    pub fn wait(&self, now: Time) -> Duration {
        self.owed(now).saturating_sub(self.interval * (self.burst - 1)).min(self.interval)
    }

    /// Whether a message that nobody waits for may go.
    pub fn has_spare(&self, now: Time) -> bool {
        self.owed(now) < self.interval * (self.burst / 2)
    }

    pub fn spend(&mut self, now: Time) {
        self.rested_at = Some(now.plus(self.owed(now) + self.interval));
    }

    fn owed(&self, now: Time) -> Duration {
        now.until(self.rested_at.unwrap_or(now))
    }
}
