//! What a search asks for, in words.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::terms::{CONNECTORS, for_each_word, is_unspaced, plain, query_terms, stem};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchMode {
    Hybrid,
    Words,
    Meaning,
}

#[derive(Clone)]
pub struct WordQuery {
    /// At most 32, so that a set of them fits in a `u64`.
    pub terms: Vec<QueryTerm>,
    /// The whole query, and those of its parts that are like `ADR-0071`.
    phrase: String,
    identifiers: Vec<String>,
}

#[derive(Clone)]
pub struct QueryTerm {
    pub word: String,
    /// Its stem, or those of the words that it was corrected to.
    pub forms: Vec<String>,
    /// How much a match on it is believed, which for a correction is less than 1.
    pub certainty: f32,
    /// Its part of the whole query, by its rarity. The shares add up to 1.
    pub share: f32,
}

impl WordQuery {
    /// A search with no words of its own is one for its tags.
    pub fn new(query: &str, tags: &[String]) -> Self {
        let own = query_terms(query);
        let terms = if own.is_empty() { query_terms(&tags.join(" ")) } else { own };
        let term = |(term, word)| QueryTerm { word, forms: vec![term], certainty: 1.0, share: 0.0 };
        // Punctuation around it is the sentence's, except in a name such as `C++` or `C#`.
        let trimmed = |text: &str| {
            let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
            text.trim_end_matches(|c: char| !c.is_alphanumeric() && !"+#".contains(c)).to_owned()
        };
        let plain = plain(query);
        let is_identifier =
            |it: &String| it.contains(CONNECTORS) && it.contains(|c: char| c.is_ascii_digit());
        let parts = Vec::from_iter(plain.split_whitespace());
        Self {
            identifiers: parts
                .iter()
                .copied()
                .map(trimmed)
                .filter(is_identifier)
                .take(terms.len())
                .collect(),
            phrase: trimmed(&parts.join(" ")),
            terms: terms.into_iter().map(term).collect(),
        }
    }

    /// Any form of such a query matches as exactly as the word itself.
    pub fn is_one_word(&self) -> bool {
        self.terms.len() == 1 && self.phrase.chars().all(char::is_alphanumeric)
    }

    /// Whether the text has the query as it was written, or all of its identifiers.
    pub fn is_exactly_in(&self, text: &str) -> bool {
        let text = Vec::from_iter(plain(text).split_ascii_whitespace()).join(" ");
        let has_identifiers = !self.identifiers.is_empty()
            && self.identifiers.iter().all(|it| holds_whole(&text, it));
        has_identifiers || !self.phrase.is_empty() && holds_whole(&text, &self.phrase)
    }

    pub fn counter(&self) -> TermCounter<'_> {
        TermCounter { terms: &self.terms, known: HashMap::new() }
    }
}

/// `3.0.14` is in `v3.0.14.` and `3.0.14-beta`, and not in `13.0.14` or `3.0.14.1`.
fn holds_whole(text: &str, part: &str) -> bool {
    fn goes_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
        match (edge.is_some_and(char::is_numeric), beyond.next()) {
            (true, Some('.')) => beyond.next().is_some_and(char::is_numeric),
            (true, Some('v')) | (_, None) => false,
            (_, Some(next)) => {
                next.is_alphanumeric() && !is_unspaced(next) && !edge.is_some_and(is_unspaced)
            }
        }
    }
    text.match_indices(part).any(|(at, _)| {
        !goes_on(part.chars().next(), text.split_at(at).0.chars().rev())
            && !goes_on(part.chars().next_back(), text.split_at(at + part.len()).1.chars())
    })
}

/// Counts a query's terms in texts. Stemming is slow, so it remembers the words that it has met.
pub struct TermCounter<'a> {
    terms: &'a [QueryTerm],
    known: HashMap<String, Option<usize>>,
}

pub struct TermCounts {
    /// In the order of the query's terms.
    pub each: Vec<f32>,
    pub words: f32,
}

impl TermCounts {
    /// A bit for each term that occurs.
    pub fn present(&self) -> u64 {
        self.each.iter().fold(0, |bits, count| bits << 1 | u64::from(*count > 0.0))
    }
}

impl TermCounter<'_> {
    pub fn count(&mut self, text: &str) -> TermCounts {
        let mut counts = TermCounts { each: vec![0.0; self.terms.len()], words: 0.0 };
        for_each_word(&plain(text), |word| {
            counts.words += 1.0;
            if let Some(count) = self.term_of(word).and_then(|at| counts.each.get_mut(at)) {
                *count += 1.0;
            }
        });
        counts
    }

    fn term_of(&mut self, word: &str) -> Option<usize> {
        // A stem keeps its word's first letter, so most words are passed over.
        self.terms
            .iter()
            .flat_map(|term| &term.forms)
            .find(|form| form.bytes().next() == word.bytes().next())?;
        if let Some(known) = self.known.get(word) {
            return *known;
        }
        let stem = stem(word);
        let found = self.terms.iter().position(|term| term.forms.contains(&stem));
        *self.known.entry(word.to_owned()).or_insert(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_match_is_the_whole_query_or_its_identifiers_and_no_longer_ones() {
        for (query, text, is_exact) in [
            ("3.0.14", "Pinned at v3.0.14.", true),
            ("3.0.14", "3.0.141, 13.0.14, 3.0.14.1 and 1.3.0.14", false),
            ("what did ADR-0071 decide?", "see adr-0071-tapes", true),
            ("ADR-0071", "ADR-0017 and 0071", false),
            ("\"Key rotation\"", "about key\r\n  rotation, mostly", true),
            ("key rotation", "monkey rotation", false),
            ("C++?", "I write C++.", true),
            ("C++", "C# and vitamin C", false),
            ("東京", "明日は東京で", true),
            ("?", "?", false),
        ] {
            assert_eq!(
                WordQuery::new(query, &[]).is_exactly_in(text),
                is_exact,
                "{query} in {text}"
            );
        }
    }
}
