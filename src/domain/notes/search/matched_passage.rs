//! Where in a note a search result points.

use std::{cmp::Reverse, ops::Range};

use super::excerpt::excerpt;
use super::query::WordQuery;
use crate::domain::notes::parse::{ParsedNote, lines, slice};

pub struct MatchedPassage {
    pub section: Option<String>,
    /// Counted from 1, at the top of the file.
    pub line: usize,
    pub excerpt: String,
    pub in_context: String,
}

impl MatchedPassage {
    pub fn at(place: usize, note: &ParsedNote, query: &WordQuery) -> Option<Self> {
        let passage = note.passages().nth(place)?;
        let matched =
            best_line(note.text, [passage.heading_span.clone(), passage.span.clone()], query);
        let (text, heading) =
            (slice(note.text, passage.span.clone()), passage.headings.last().map(|it| it.trim()));
        Some(Self {
            section: heading.map(str::to_owned),
            line: line_number(note.text, matched.map_or(passage.span.start, |(at, _)| at)),
            excerpt: excerpt(
                if text.is_empty() { heading.unwrap_or_default() } else { text },
                query,
            ),
            in_context: note.in_context(&passage),
        })
    }

    /// The line of the front matter that matches, if one does.
    pub fn or_property(self, note: &ParsedNote, query: &WordQuery) -> Self {
        match best_line(note.text, std::iter::once(0..note.front_matter.body_start()), query) {
            Some((at, line)) => Self {
                section: None,
                line: line_number(note.text, at),
                excerpt: excerpt(line, query),
                ..self
            },
            None => self,
        }
    }
}

/// The first that has the query exactly, or else the most of its terms, with its offset.
fn best_line<'a>(
    text: &'a str,
    spans: impl IntoIterator<Item = Range<usize>>,
    query: &WordQuery,
) -> Option<(usize, &'a str)> {
    let mut counter = query.counter();
    let all = spans.into_iter().flat_map(|Range { start, end }| {
        lines(slice(text, start..end)).map(move |(at, line)| (start + at, line))
    });
    let counted = all
        .map(|(at, line)| (counter.count(line).present().count_ones(), at, line))
        .filter(|(terms, ..)| *terms > 0);
    let (_, at, line) = counted.min_by_key(|(terms, _, line)| {
        Reverse((!query.is_one_word() && query.is_exactly_in(line), *terms))
    })?;
    Some((at, line))
}

fn line_number(text: &str, offset: usize) -> usize {
    lines(text).take_while(|(at, _)| *at <= offset).count().max(1)
}
