//! Numbers, times and messages as a person reads them.

use std::{fmt::Display, time::Duration};

use crate::domain::primitives::Time;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// With commas between the thousands.
pub fn number(whole: impl Display) -> String {
    let digits = whole.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn counted(whole: impl Display, one: &str, many: &str) -> String {
    let number = number(whole);
    format!("{number} {}", if number == "1" { one } else { many })
}

/// Rounded down, so that it never promises more time than there is.
pub fn span(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..MINUTE => format!("{seconds} s"),
        seconds if seconds < 2 * HOUR => format!("{} min", seconds / MINUTE),
        seconds if seconds < 2 * DAY => format!("{} h", seconds / HOUR),
        seconds => format!("{} days", seconds / DAY),
    }
}

pub fn ago(past: Duration) -> String {
    if past.as_secs() < MINUTE { "just now".to_owned() } else { format!("{} ago", span(past)) }
}

/// The script rewrites this in the reader's own time zone.
pub fn clock(time: &Time) -> String {
    let to_the_second = time.to_string().replace('T', " ");
    format!("{} UTC", to_the_second.split('.').next().unwrap_or_default())
}

/// Makes words of a name such as `REVERSIBLE_LOCAL` or `user.created`.
pub fn constant(name: impl Display) -> String {
    capitalized(&name.to_string().to_lowercase().replace(['.', '_'], " "))
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// The parts of a message made a sentence, each with whether it stood between backticks.
pub fn quotations(message: &str) -> Vec<(String, bool)> {
    let sentence = capitalized(message.trim_end_matches('.')) + ".";
    sentence.split('`').map(str::to_owned).zip([false, true].into_iter().cycle()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_spans_read_as_people_write_them() {
        assert_eq!([0, 999, 1000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        let spans = [59, 60, 7199, 7200, 2 * DAY].map(Duration::from_secs).map(span);
        assert_eq!(spans, ["59 s", "1 min", "119 min", "2 h", "2 days"]);
    }
}
