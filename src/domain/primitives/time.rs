use std::{fmt, str::FromStr, time::Duration};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::validation_error::Invalid;

/// An instant, to the millisecond. Written as RFC 3339 in UTC.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    SerializeDisplay,
    DeserializeFromStr,
)]
pub struct Time(i64);

impl Time {
    /// Clamps to the years 1970 to 9999, so that every `Time` can be written and read back.
    /// Later than anything that is recorded.
    pub fn latest() -> Self {
        Self::from_millis(i64::MAX)
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, jiff::Timestamp::MAX.as_second() * 1000))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn plus(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(whole_millis(span)))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(whole_millis(span)))
    }

    /// Zero if `later` has passed.
    pub fn until(self, later: Self) -> Duration {
        Duration::from_millis((later.0 - self.0).max(0).unsigned_abs())
    }

    /// The day in UTC, as `2026-01-31`.
    pub fn date(self) -> String {
        self.timestamp().strftime("%Y-%m-%d").to_string()
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }
}

fn whole_millis(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parsed: jiff::Timestamp = text
            .parse()
            .map_err(|_| Invalid(format!("`{text}` is not a time such as 2026-01-31T09:00:00Z")))?;
        Ok(Self::from_millis(parsed.as_millisecond()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_always_has_three_decimals() {
        assert_eq!(Time::from_millis(1_767_225_600_000).to_string(), "2026-01-01T00:00:00.000Z");
    }

    #[test]
    fn the_farthest_time_can_be_read_back() {
        let far = Time::from_millis(0).plus(Duration::MAX);
        assert_eq!(far.to_string().parse(), Ok(far));
    }
}
