//! A property's values, typed as Obsidian types them.

use std::cmp::Ordering;

use jiff::{Timestamp, civil, tz::TimeZone};
use serde_json::Value;

use crate::domain::primitives::{normalize, without_extension};

const DATE_LENGTH: usize = "2027-01-31".len();

#[derive(Debug, Clone, PartialEq)]
pub enum PropertyValue {
    Number(f64),
    Date(civil::Date, Option<civil::Time>),
    /// Folded. A checkbox is `true` or `false`, and a link is the name of its note.
    Text(Box<str>),
}

impl PropertyValue {
    /// Those of a list, or the one value. What is empty has none.
    pub fn all_in(value: &Value) -> Vec<Self> {
        match value {
            Value::Array(items) => items.iter().flat_map(Self::all_in).collect(),
            Value::Number(number) => number.as_f64().map(Self::Number).into_iter().collect(),
            Value::String(text) if !text.trim().is_empty() => vec![Self::of_text(text.trim())],
            Value::Bool(_) | Value::Object(_) => {
                vec![Self::Text(normalize(&value.to_string()).into())]
            }
            Value::String(_) | Value::Null => Vec::new(),
        }
    }

    fn of_text(text: &str) -> Self {
        let text = linked_name(text).unwrap_or(text);
        date_in(text).unwrap_or_else(|| Self::Text(normalize(text.trim_start_matches('#')).into()))
    }

    /// `007` and `7` are the same only if one of them is typed as a number.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(one), Self::Text(other)) => one == other,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }

    /// `None` for values of different types. A date with no time stands for its whole day.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other, self.number().zip(other.number())) {
            (.., Some((one, other))) => one.partial_cmp(&other),
            (Self::Date(day, time), Self::Date(other_day, other_time), _) => {
                let times = time.zip(*other_time).map(|(one, other)| one.cmp(&other));
                Some(day.cmp(other_day).then(times.unwrap_or(Ordering::Equal)))
            }
            (Self::Text(one), Self::Text(text), _)
                if self.number().or(other.number()).is_none() =>
            {
                Some(one.cmp(text))
            }
            _ => None,
        }
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.parse().ok().filter(|it: &f64| it.is_finite()),
            Self::Date(..) => None,
        }
    }
}

fn linked_name(text: &str) -> Option<&str> {
    let target = text.strip_prefix("[[")?.strip_suffix("]]").filter(|it| !it.contains("]]"))?;
    let name = target.split(['|', '#']).next()?.rsplit('/').next()?.trim();
    Some(without_extension(name).unwrap_or(name))
}

/// A time counts as it is written, whatever zone it names.
fn date_in(text: &str) -> Option<PropertyValue> {
    let text = Some(text).filter(|it| it.as_bytes().get(4) == Some(&b'-'))?;
    let in_utc =
        || Some(text.parse::<Timestamp>().ok()?.to_zoned_datetime(TimeZone::UTC).datetime());
    let moment = text.parse::<civil::DateTime>().ok().or_else(in_utc)?;
    Some(PropertyValue::Date(moment.date(), (text.len() > DATE_LENGTH).then(|| moment.time())))
}
