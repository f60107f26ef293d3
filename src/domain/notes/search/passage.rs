//! A note's body in passages. None crosses a heading, so an edit changes only those of its section.

use std::{iter, ops::Range};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::domain::access::Classification;
use crate::domain::notes::parse::{ParsedNote, slice};
use crate::domain::primitives::{Digest, Invalid};

/// About 100 to 200 tokens, which is what small models were trained on.
const SHORTEST_BYTES: usize = 400;
const LONGEST_BYTES: usize = 800;
/// Each passage repeats its headings.
const MAX_HEADING_BYTES: usize = 300;
/// The rest of a longer note is found by its words alone.
const MAX_EMBEDDED_PASSAGES: usize = 1000;

#[derive(Clone, Default)]
pub struct Passage<'a> {
    /// Those that it stands under, outermost first.
    pub headings: Vec<&'a str>,
    /// In the note's text. It is empty in a section that has only its heading.
    pub span: Range<usize>,
    /// That of the innermost heading.
    pub heading_span: Range<usize>,
    is_first: bool,
}

impl ParsedNote<'_> {
    /// There is always at least one.
    pub fn passages(&self) -> impl Iterator<Item = Passage<'_>> {
        let headings = &self.outline.headings;
        let openings = iter::once(None).chain(headings.iter().map(Some));
        let closings = headings.iter().map(Some).chain([None]);
        let (mut open, mut is_first) = (Vec::<(usize, &str)>::new(), true);
        let sections = openings.zip(closings).flat_map(move |(opening, closing)| {
            if let Some(heading) = opening {
                open.retain(|(level, _)| *level < heading.level);
                open.push((heading.level, shortened(&heading.text)));
            }
            let start = opening.map_or(self.front_matter.body_start(), |it| it.span.end);
            let end = closing.map_or(self.text.len(), |it| it.span.start).max(start);
            let mut spans = Vec::from_iter(cut(self.text, start..end));
            // An empty section that has others below it is in their headings.
            if spans.is_empty()
                && closing.is_none_or(|next| opening.is_some_and(|own| next.level <= own.level))
            {
                spans.push(opening.map_or(start..start, |it| it.span.start..it.span.start));
            }
            let headings = Vec::from_iter(open.iter().map(|(_, text)| *text));
            let heading_span = opening.map_or(0..0, |it| it.span.clone());
            spans.into_iter().map(move |span| (headings.clone(), span, heading_span.clone()))
        });
        sections.map(move |(headings, span, heading_span)| Passage {
            headings,
            span,
            heading_span,
            is_first: std::mem::take(&mut is_first),
        })
    }

    /// The passage as a model reads it. Only the first has the note's names, so a rename changes no other.
    pub fn in_context(&self, passage: &Passage) -> String {
        let names =
            passage.is_first.then(|| iter::once(self.title()).chain(self.front_matter.aliases()));
        let names =
            names.into_iter().flatten().filter(|name| !passage.headings.contains(&name.as_str()));
        let context = [Vec::from_iter(names).join(", "), passage.headings.join(" > ")];
        let context =
            context.iter().filter(|it| !it.is_empty()).map(|it| format!("{}\n", shortened(it)));
        String::from_iter(context)
            + &Vec::from_iter(slice(self.text, passage.span.clone()).split_whitespace()).join(" ")
    }

    /// What there is to embed. With the classification in each digest, a vector that is already there
    /// never tells a caller that a note above its clearance has that passage.
    pub fn embeddable(
        &self,
        classification: Classification,
    ) -> impl Iterator<Item = (PassageDigest, String)> {
        self.passages().take(MAX_EMBEDDED_PASSAGES).map(move |passage| {
            let text = self.in_context(&passage);
            let Digest(digest) = Digest::salted(&[classification as u8], text.as_bytes());
            (
                PassageDigest(u128::from_be_bytes(
                    digest.first_chunk().copied().unwrap_or_default(),
                )),
                text,
            )
        })
    }
}

fn shortened(heading: &str) -> &str {
    heading.split_at(heading.floor_char_boundary(MAX_HEADING_BYTES)).0
}

/// At the first blank line that leaves a passage long enough, else after a line, a sentence or a word.
fn cut(text: &str, Range { mut start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    iter::from_fn(move || {
        let rest = slice(text, start..end)
            .trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let (head, window) =
            (rest.floor_char_boundary(SHORTEST_BYTES), rest.floor_char_boundary(LONGEST_BYTES));
        let choice = slice(rest, head..window);
        let paragraph = ["\n\n", "\n\r\n", "\r\r"].iter().filter_map(|it| choice.find(it)).min();
        let lesser = || {
            ["\n", "\r", ". ", "。", " "].iter().find_map(|it| Some(choice.rfind(it)? + it.len()))
        };
        let length = paragraph
            .or_else(lesser)
            .filter(|_| window < rest.len())
            .map_or(window, |at| head + at);
        let from = end - rest.len();
        start = from + length;
        (length > 0).then_some(from..start)
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct PassageDigest(u128);

impl std::fmt::Display for PassageDigest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl std::str::FromStr for PassageDigest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        u128::from_str_radix(text, 16)
            .map(Self)
            .map_err(|_| Invalid::new("a passage's digest is 32 hex digits"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<String> {
        let path = "Plan.md".parse().unwrap();
        ParsedNote::new(&path, text)
            .embeddable(Classification::Public)
            .map(|(_, text)| text)
            .collect()
    }

    #[test]
    fn a_passage_carries_its_headings_however_the_note_was_saved() {
        let note = "---\naliases: [Scheme]\n---\nFirst\n# A\n## B\none\ntwo\n\n## C\n## D\n```\n# no\n```\n";
        for saved in [note.to_owned(), format!("\u{feff}{}", note.replace('\n', "\r\n"))] {
            assert_eq!(
                texts(&saved),
                ["A, Scheme\nFirst", "A > B\none two", "A > C\n", "A > D\n``` # no ```"]
            );
        }
        assert_eq!(texts(""), ["Plan\n"]);
    }

    #[test]
    fn no_text_is_left_out_or_makes_a_long_passage() {
        for unit in ["é", "word ", "文。", "line\r", "para\n\n"] {
            let (note, path) = (unit.repeat(3000), "a.md".parse().unwrap());
            let spans = Vec::from_iter(ParsedNote::new(&path, &note).passages().map(|it| it.span));
            assert!(spans.iter().all(|span| span.len() <= LONGEST_BYTES));
            let joined = String::from_iter(spans.into_iter().map(|span| slice(&note, span)));
            assert_eq!(
                String::from_iter(joined.split_whitespace()),
                String::from_iter(note.split_whitespace())
            );
        }
    }
}
