//! The cards of a canvas. They are found in its JSON by their keys, so that no other byte need change.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

pub struct CanvasCard {
    /// A file's whole path, or else Markdown.
    pub is_file: bool,
    pub value: String,
    /// Of the JSON string, with its quotes.
    pub span: Range<usize>,
}

pub fn canvas_cards(canvas: &str) -> impl Iterator<Item = CanvasCard> {
    static CARD: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""(file|background|text)"\s*:\s*("(?:[^"\\]|\\.)*")"#).ok());
    CARD.iter().flat_map(|card| card.captures_iter(canvas)).filter_map(|card| {
        let (is_file, written) = (card.get(1)?.as_str() != "text", card.get(2)?);
        Some(CanvasCard {
            is_file,
            value: serde_json::from_str(written.as_str()).ok()?,
            span: written.range(),
        })
    })
}
