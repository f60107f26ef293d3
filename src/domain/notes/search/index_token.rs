//! What the index knows of a note: a set of opaque tokens. The database only answers which notes
//! have a token, so every rule about visibility and ranking stays in the domain.

use std::collections::HashMap;

use super::terms::count_terms;
use crate::domain::access::Classification;
use crate::domain::notes::content::Note;
use crate::domain::notes::links::{LinkTarget, attachment_links, links_in, unrewritable_names};
use crate::domain::notes::parse::{ParsedNote, tag_key, tag_with_parents};
use crate::domain::primitives::{Digest, Folder, NotePath};

/// Part of every index etag. Raising it rebuilds the index at the next start.
pub const INDEX_FORMAT: u32 = 6;

/// Body text of this many terms counts as being of average length.
const TYPICAL_TERMS: f32 = 300.0;
const SHORT_TITLE_TERMS: usize = 3;

/// It has no ASCII but letters and digits, so that no full-text tokenizer splits it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct IndexToken(String);

impl IndexToken {
    pub fn term(term: &str, weight: TermWeight) -> Self {
        Self(format!("w{term}·{}", weight as u8))
    }

    /// The start of the term's tokens, and of no other's.
    pub fn any_weight_of(term: &str) -> Self {
        Self(format!("w{term}·"))
    }

    pub fn terms_starting(prefix: &str) -> Self {
        Self(format!("w{prefix}"))
    }

    pub fn classified(classification: Classification) -> Self {
        Self(format!("c{classification}"))
    }

    pub fn below(folder: &Folder) -> Self {
        Self::hashed('f', &folder.key())
    }

    pub fn tagged(tag: &str) -> Self {
        Self::hashed('t', &tag_key(tag))
    }

    /// The note at this path, in any spelling.
    pub fn at(path: &NotePath) -> Self {
        Self::hashed('p', &path.key())
    }

    /// A note with this folded file name or alias.
    pub fn named(name: &str) -> Self {
        Self::hashed('n', name)
    }

    /// A note with a link to this folded name.
    pub fn linking(name: &str) -> Self {
        Self::hashed('l', name)
    }

    /// A note whose links cannot be known.
    pub fn unreadable() -> Self {
        Self("unreadable".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn hashed(kind: char, key: &str) -> Self {
        Self(format!("{kind}{}", Digest::of(key).short(10)))
    }
}

/// How much a note is about one of its terms. It depends on that note alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TermWeight {
    Passing,
    Mentioned,
    Repeated,
    Dominant,
    Heading,
    Title,
    ShortTitle,
}

impl TermWeight {
    pub const ALL: [Self; 7] = [
        Self::Passing,
        Self::Mentioned,
        Self::Repeated,
        Self::Dominant,
        Self::Heading,
        Self::Title,
        Self::ShortTitle,
    ];

    /// About what BM25 makes of it, where one mention in a note of typical length is 1.
    pub fn estimate(self) -> f32 {
        match self {
            Self::Passing => 0.6,
            Self::Mentioned => 1.0,
            Self::Repeated => 1.4,
            Self::Dominant => 1.7,
            Self::Heading => 1.8,
            Self::Title => 1.9,
            Self::ShortTitle => 2.1,
        }
    }

    /// How many mentions in the body a term in another field counts as.
    pub fn mentions(self) -> f32 {
        match self {
            Self::Passing => 0.5,
            Self::Mentioned | Self::Repeated | Self::Dominant => 1.0,
            Self::Heading => 3.5,
            Self::Title => 4.0,
            Self::ShortTitle => 8.0,
        }
    }

    /// BM25's length-normalised term frequency, in four steps.
    fn in_body(occurrences: u32, body_terms: u32) -> Self {
        match occurrences as f32 / (0.25 + 0.75 * body_terms as f32 / TYPICAL_TERMS) {
            ..0.6 => Self::Passing,
            ..2.0 => Self::Mentioned,
            ..5.0 => Self::Repeated,
            _ => Self::Dominant,
        }
    }
}

/// Every token of a note. One that cannot be read is known by its path alone.
pub fn tokens_of(note: &Note, document: &ParsedNote) -> Vec<IndexToken> {
    let text = document.text;
    let tags = document.tags();
    let mut tokens = vec![IndexToken::classified(note.classification), IndexToken::at(&note.path)];
    tokens.extend(LinkTarget::of(note).names.iter().map(|name| IndexToken::named(name)));
    let links = links_in(text);
    tokens.extend(links.iter().map(|link| IndexToken::linking(&link.name())));
    let attachments = attachment_links(text, &links);
    tokens
        .extend(attachments.iter().filter_map(|it| it.rsplit('/').next()).map(IndexToken::linking));
    tokens.extend(unrewritable_names(text).iter().map(|name| IndexToken::linking(name)));
    tokens.extend(note.text().is_err().then(IndexToken::unreadable));
    tokens.extend(note.path.folder().ancestry().map(|folder| IndexToken::below(&folder)));
    tokens.extend(tags.iter().flat_map(|tag| tag_with_parents(tag)).map(IndexToken::tagged));
    tokens.extend(
        term_weights(document, &tags).iter().map(|(term, weight)| IndexToken::term(term, *weight)),
    );
    tokens
}

fn term_weights(document: &ParsedNote, tags: &[String]) -> HashMap<String, TermWeight> {
    let body = count_terms(document.body());
    let length = body.values().sum();
    let mut terms = field_weights(document, tags);
    for (term, count) in body {
        let weight = TermWeight::in_body(count, length);
        terms.entry(term).and_modify(|other| *other = weight.max(*other)).or_insert(weight);
    }
    terms
}

/// The terms of all but the body's own text, each by the weightiest field that has it.
pub(super) fn field_weights(document: &ParsedNote, tags: &[String]) -> HashMap<String, TermWeight> {
    let mut terms = HashMap::<String, TermWeight>::new();
    let mut raise = |found: HashMap<String, u32>, to: TermWeight| {
        for term in found.into_keys() {
            terms.entry(term).and_modify(|weight| *weight = to.max(*weight)).or_insert(to);
        }
    };
    raise(count_terms(&document.front_matter.searchable_text()), TermWeight::Mentioned);
    raise(count_terms(document.path.folder().to_string().as_str()), TermWeight::Passing);
    for text in document.outline.headings.iter().map(|heading| &heading.text).chain(tags) {
        raise(count_terms(text), TermWeight::Heading);
    }
    for name in document
        .front_matter
        .aliases()
        .into_iter()
        .chain([document.title(), document.path.stem().to_owned()])
    {
        let found = count_terms(&name);
        let weight = if found.len() <= SHORT_TITLE_TERMS {
            TermWeight::ShortTitle
        } else {
            TermWeight::Title
        };
        raise(found, weight);
    }
    terms
}
