//! Dates in the notation of Moment.js, which Obsidian's settings and templates use. Names are in English.

use std::sync::LazyLock;

use jiff::{ToSpan, ZonedDateTime};
use regex::{Captures, Regex};

pub fn format_date(format: &str, at: &ZonedDateTime) -> String {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(concat!(
            r"\[([^\[]*?)\]|\\(.)|YYYY|YY|Y|gggg|gg|GGGG|GG|[MDQwW]o|M{1,4}|D{1,4}|d{1,4}|",
            r"ww?|WW?|HH?|hh?|mm?|ss?|ZZ?|LTS?|L{1,4}|[QeEAaXx]"
        ))
        .ok()
    });
    let spell = |found: &Captures| match found.get(1).or(found.get(2)) {
        Some(literal) => literal.as_str().to_owned(),
        None => token(found.get_match().as_str(), at),
    };
    TOKEN.as_ref().map(|it| it.replace_all(format, spell).into_owned()).unwrap_or_default()
}

fn token(name: &str, at: &ZonedDateTime) -> String {
    let weekday = at.weekday().to_sunday_zero_offset();
    // In English, a week runs from Sunday, and belongs to the year that it ends in.
    let saturday = at.date().saturating_add((6 - weekday).days());
    let week = (saturday.day_of_year() + 6) / 7;
    let pattern = match name {
        "Mo" | "Do" | "Qo" | "wo" | "Wo" => return ordinal(token(name.trim_end_matches('o'), at)),
        "gggg" => return saturday.strftime("%Y").to_string(),
        "gg" => return saturday.strftime("%y").to_string(),
        "ww" => return format!("{week:02}"),
        "w" => return week.to_string(),
        "dd" => return token("ddd", at).chars().take(2).collect(),
        "x" => return at.timestamp().as_millisecond().to_string(),
        "YYYY" | "Y" => "%Y",
        "YY" => "%y",
        "GGGG" => "%G",
        "GG" => "%g",
        "Q" => "%q",
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DDDD" => "%j",
        "DDD" => "%-j",
        "DD" => "%d",
        "D" => "%-d",
        "dddd" => "%A",
        "ddd" => "%a",
        "d" | "e" => "%w",
        "E" => "%u",
        "WW" => "%V",
        "W" => "%-V",
        "HH" => "%H",
        "H" => "%-H",
        "hh" => "%I",
        "h" => "%-I",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "A" => "%p",
        "a" => "%P",
        "ZZ" => "%z",
        "Z" => "%:z",
        "X" => "%s",
        "LT" => "%-I:%M %p",
        "LTS" => "%-I:%M:%S %p",
        "L" => "%m/%d/%Y",
        "LL" => "%B %-d, %Y",
        "LLL" => "%B %-d, %Y %-I:%M %p",
        _ => "%A, %B %-d, %Y %-I:%M %p",
    };
    at.strftime(pattern).to_string()
}

fn ordinal(number: String) -> String {
    let suffix = match number.as_bytes() {
        [.., b'1', _] => "th",
        [.., b'1'] => "st",
        [.., b'2'] => "nd",
        [.., b'3'] => "rd",
        _ => "th",
    };
    number + suffix
}

#[cfg(test)]
mod tests {
    use jiff::{civil::date, tz::TimeZone};

    use super::*;

    #[test]
    fn dates_are_written_as_moment_writes_them() {
        let at = date(2027, 1, 2).at(15, 4, 5, 0).to_zoned_datetime(TimeZone::UTC).unwrap();
        for (format, expected) in [
            ("YYYY/MM-MMMM/YYYY-MM-DD ddd", "2027/01-January/2027-01-02 Sat"),
            ("dddd, MMM Do YY", "Saturday, Jan 2nd 27"),
            ("GGGG-[W]WW-E gggg-[W]ww [Q]Q", "2026-W53-6 2027-W01 Q1"),
            ("D.M. h:mm a, HH:mm:ss Z", "2.1. 3:04 pm, 15:04:05 +00:00"),
            ("YYYY年M月D日 %d", "2027年1月2日 %6"),
        ] {
            assert_eq!(format_date(format, &at), expected);
        }
    }
}
