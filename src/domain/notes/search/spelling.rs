//! What a word may stand for when no note has it: a longer word, or one that is one letter away.

use std::collections::BTreeMap;

use super::index_token::IndexToken;
use super::query::QueryTerm;
use super::terms::{for_each_word, is_unspaced, plain, stem};

const SHORTEST_PREFIX: usize = 3;
const LONGEST_WORD: usize = 32;
const MAX_CORRECTIONS: usize = 4;

pub struct UnknownWord {
    letters: Vec<char>,
    /// Whether no other word of the query is in any note either.
    nothing_matches: bool,
}

impl UnknownWord {
    /// `None` for a number, an identifier, or a word too short to guess from.
    pub fn new(term: &QueryTerm, nothing_matches: bool) -> Option<Self> {
        let letters = Vec::from_iter(term.word.chars());
        let is_word = letters.iter().all(|c| c.is_alphabetic() && !is_unspaced(*c));
        (is_word && (SHORTEST_PREFIX..=LONGEST_WORD).contains(&letters.len()))
            .then_some(Self { letters, nothing_matches })
    }

    /// A note that has a word near this one has a token that starts with one of these.
    pub fn token_prefixes(&self) -> Vec<IndexToken> {
        let word = String::from_iter(&self.letters);
        // A longer word's stem may be shorter than this word, as `organ` is for `organiza`.
        let shorter = (self.letters.len().saturating_sub(4).max(4)..self.letters.len())
            .map(|kept| String::from_iter(self.letters.iter().take(kept)));
        let terms = self.typos().into_iter().map(|it| stem(&it)).chain(shorter);
        terms
            .map(|term| IndexToken::any_weight_of(&term))
            .chain([IndexToken::terms_starting(&word)])
            .collect()
    }

    /// Makes `term` stand for the commonest such words in these texts, if there are any.
    pub fn correct<'a>(&self, term: &mut QueryTerm, texts: impl Iterator<Item = &'a str>) {
        let (typos, mut found) = (self.typos(), BTreeMap::<String, u32>::new());
        for text in texts {
            for_each_word(&plain(text), |word| {
                let is_longer =
                    word.starts_with(&term.word) && word.chars().all(char::is_alphanumeric);
                if is_longer || typos.binary_search_by(|typo| typo.as_str().cmp(word)).is_ok() {
                    *found.entry(stem(word)).or_default() += 1;
                }
            });
        }
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        if !found.is_empty() {
            term.forms = found.into_iter().take(MAX_CORRECTIONS).map(|(form, _)| form).collect();
            term.certainty = if self.nothing_matches { 1.0 } else { 0.5 };
        }
    }

    /// With one letter left out, added, changed, or swapped with the next; sorted. Short words have too many.
    fn typos(&self) -> Vec<String> {
        let is_long = self.letters.len() > if self.nothing_matches { 3 } else { 4 };
        let Some(first) = self.letters.first().filter(|_| is_long) else { return Vec::new() };
        // Unicode keeps an alphabet together.
        let block = u32::from(*first) & !0x7f;
        let alphabet = Vec::from_iter(
            (block..block + 0x80)
                .filter_map(char::from_u32)
                .filter(|c| c.is_alphabetic() && !c.is_uppercase()),
        );
        let mut typos = Vec::new();
        for at in 0..=self.letters.len() {
            let (before, after) = self.letters.split_at(at);
            let mut add = |middle: &[char], skipped| {
                typos.extend(
                    after
                        .get(skipped..)
                        .map(|rest: &[char]| String::from_iter([before, middle, rest].concat())),
                );
            };
            add(&[], 1);
            if let [one, other, ..] = after {
                add(&[*other, *one], 2);
            }
            for letter in &alphabet {
                add(&[*letter], 0);
                add(&[*letter], 1);
            }
        }
        typos.sort_unstable();
        typos.dedup();
        typos
    }
}
