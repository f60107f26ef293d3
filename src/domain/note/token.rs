//! What the index knows of a note: a set of opaque tokens. The database only answers which notes
//! have a token, so every rule about visibility and ranking stays in the domain.

use std::collections::HashMap;

use super::{
    document::Document,
    link::{links_in, resolve::Target},
    path::{Folder, NotePath},
    policy::{Content, Note},
    terms::count_terms,
};
use crate::domain::{classification::Classification, digest::Digest, fold::fold};

/// Part of every index stamp. Raising it rebuilds the index at the next start.
pub const INDEX_FORMAT: u32 = 3;

/// Body text of this many terms counts as being of average length.
const TYPICAL_TERMS: f32 = 300.0;
const SHORT_TITLE_TERMS: usize = 3;

/// Letters and digits only, so that no full-text tokenizer splits it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Token(String);

impl Token {
    pub fn term(term: &str, prominence: Prominence) -> Self {
        Self(format!("{}{term}", prominence as u8))
    }

    pub fn classified(classification: Classification) -> Self {
        Self(format!("c{classification}"))
    }

    pub fn below(folder: &Folder) -> Self {
        Self::hashed('f', &folder.key())
    }

    pub fn tagged(tag: &str) -> Self {
        Self::hashed('t', &fold(tag.trim().trim_start_matches('#')))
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

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn hashed(kind: char, key: &str) -> Self {
        Self(format!("{kind}{}", Digest::of(key).short(10)))
    }
}

/// How much a note is about one of its terms. It depends on that note alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prominence {
    Passing,
    Mentioned,
    Repeated,
    Dominant,
    Heading,
    Title,
    ShortTitle,
}

impl Prominence {
    pub const ALL: [Self; 7] = [
        Self::Passing,
        Self::Mentioned,
        Self::Repeated,
        Self::Dominant,
        Self::Heading,
        Self::Title,
        Self::ShortTitle,
    ];

    pub fn weight(self) -> f32 {
        match self {
            Self::Passing => 0.5,
            Self::Mentioned => 1.0,
            Self::Repeated => 1.4,
            Self::Dominant => 1.8,
            Self::Heading => 2.4,
            Self::Title => 3.5,
            Self::ShortTitle => 4.5,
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
pub fn tokens_of(note: &Note) -> Vec<Token> {
    let text = if let Content::Text(text) = &note.content { text.as_str() } else { "" };
    let document = Document::new(&note.path, text);
    let tags = document.tags();
    let mut tokens = vec![Token::classified(note.classification), Token::at(&note.path)];
    tokens.extend(Target::of(note).names.iter().map(|name| Token::named(name)));
    tokens.extend(links_in(text).iter().map(|link| Token::linking(&link.name())));
    tokens.extend(note.path.folder().ancestry().map(|folder| Token::below(&folder)));
    for tag in &tags {
        // A search for `work` also finds `work/meetings`.
        let parents = tag.match_indices('/').take(16).filter_map(|(at, _)| tag.get(..at));
        tokens.extend(parents.chain([tag.as_str()]).map(Token::tagged));
    }
    tokens.extend(
        prominences(&document, &tags)
            .iter()
            .map(|(term, prominence)| Token::term(term, *prominence)),
    );
    tokens
}

fn prominences(document: &Document, tags: &[String]) -> HashMap<String, Prominence> {
    let body = count_terms(document.body());
    let length = body.values().sum();
    let mut terms: HashMap<_, _> =
        body.into_iter().map(|(term, count)| (term, Prominence::in_body(count, length))).collect();
    let mut raise = |found: HashMap<String, u32>, to: Prominence| {
        for term in found.into_keys() {
            terms
                .entry(term)
                .and_modify(|prominence| *prominence = to.max(*prominence))
                .or_insert(to);
        }
    };
    raise(count_terms(&document.front_matter.searchable_text()), Prominence::Mentioned);
    raise(count_terms(document.path.folder().to_string().as_str()), Prominence::Passing);
    for text in document.outline.headings.iter().map(|heading| &heading.text).chain(tags) {
        raise(count_terms(text), Prominence::Heading);
    }
    for name in document
        .front_matter
        .aliases()
        .into_iter()
        .chain([document.title(), document.path.stem().to_owned()])
    {
        let found = count_terms(&name);
        let prominence = if found.len() <= SHORT_TITLE_TERMS {
            Prominence::ShortTitle
        } else {
            Prominence::Title
        };
        raise(found, prominence);
    }
    terms
}
