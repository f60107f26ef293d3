use std::time::Duration;

use crate::domain::time::Time;

const BURST: u32 = 40;
const INTERVAL: Duration = Duration::from_secs(6);

/// Keeps messages under ntfy's default limit of 60 and then one each 5 s, with room for a phone
/// that shares the server's address.
#[derive(Default)]
pub struct Pace {
    /// When the whole burst is available again.
    rested_at: Option<Time>,
}

impl Pace {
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
