//! A call's arguments laid out to be read: whole, and with each text as its reader would get it.

use askama::Template;

use super::human_format;
use crate::domain::primitives::Json;

/// A phone has no room to indent further, so what is deeper stays JSON.
const DEEPEST: usize = 4;
/// Past either, a text scrolls in a box that says how long it is.
const SHORT_LINES: usize = 12;
const SHORT_CHARACTERS: usize = 600;

#[derive(Template)]
#[template(path = "value.html")]
pub enum ArgumentView<'a> {
    Text { text: &'a str },
    LongText { text: &'a str, lines: usize, characters: usize },
    Literal { json: String },
    Members { members: Vec<(String, ArgumentView<'a>)> },
}

impl<'a> ArgumentView<'a> {
    pub fn of(json: &'a Json) -> Self {
        Self::at(0, json)
    }

    fn at(depth: usize, json: &'a Json) -> Self {
        let inner = |(name, json)| (name, Self::at(depth + 1, json));
        match json {
            Json::String(text) if !text.trim().is_empty() => Self::text(text),
            Json::Object(members) if depth < DEEPEST && !members.is_empty() => {
                let named = members.iter().map(|(name, json)| (name.clone(), json));
                let mut members: Vec<_> = named.map(inner).collect();
                // A path must not lie out of sight below the long text that goes to it.
                members.sort_by_key(|(_, value)| {
                    matches!(value, Self::LongText { .. } | Self::Members { .. })
                });
                Self::Members { members }
            }
            Json::Array(items) if depth < DEEPEST && !items.is_empty() => {
                let numbered = items.iter().enumerate().map(|(at, json)| (format!("[{at}]"), json));
                Self::Members { members: numbered.map(inner).collect() }
            }
            _ => Self::Literal { json: json.canonical() },
        }
    }

    fn text(text: &'a str) -> Self {
        let (lines, characters) = (text.lines().count(), text.chars().count());
        if lines > SHORT_LINES || characters > SHORT_CHARACTERS {
            return Self::LongText { text, lines, characters };
        }
        Self::Text { text }
    }
}
