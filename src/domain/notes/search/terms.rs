//! Turns text into search terms. Doing it here, not in the database, makes SQLite and Postgres find
//! the same notes and leaves no query syntax for punctuation to break.

use std::collections::HashMap;

use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

const MAX_TERM_BYTES: usize = 64;
const MAX_QUERY_TERMS: usize = 32;

/// Words that make a question of a query without saying what it is about.
const STOP_WORDS: &str = "a about all an and any are as at be but by can could did do does for from had has have how i \
    if in into is it its me my of on or our s should so t than that the their them then there these they this to \
    was we were what when where which who why will with would you your";

/// How often each term occurs in `text`.
pub fn count_terms(text: &str) -> HashMap<String, u32> {
    let plain = plain(text);
    let mut words: HashMap<&str, u32> = HashMap::new();
    for_each_word(&plain, |word| *words.entry(word).or_default() += 1);
    let mut terms = HashMap::with_capacity(words.len());
    words.into_iter().for_each(|(word, count)| *terms.entry(stem(word)).or_default() += count);
    terms
}

/// Those of `wanted` that occur in `text`. Stemming is slow and keeps a word's first letter, so
/// most words are passed over.
pub fn terms_among(text: &str, wanted: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    for_each_word(&plain(text), |word| {
        let may_match = wanted.iter().any(|term| term.bytes().next() == word.bytes().next());
        found.extend(may_match.then(|| stem(word)).filter(|term| wanted.contains(term)));
    });
    found
}

/// A search with no words of its own is one for its tags.
pub fn search_terms(query: &str, tags: &[String]) -> Vec<String> {
    let terms = query_terms(query);
    if terms.is_empty() { query_terms(&tags.join(" ")) } else { terms }
}

/// The distinct terms of a query. Stop words count only if there is nothing else.
pub fn query_terms(query: &str) -> Vec<String> {
    let plain = plain(query);
    let words: Vec<&str> = runs(&plain)
        .flat_map(|run| match run {
            SearchTextSegment::Unspaced(run) if run.chars().nth(1).is_some() => {
                grams(run, 2).collect()
            }
            SearchTextSegment::Word(word) | SearchTextSegment::Unspaced(word) => vec![word],
        })
        .collect();
    let is_telling = |word: &&str| !STOP_WORDS.split(' ').any(|stop| stop == *word);
    let keep_all = !words.iter().any(is_telling);
    let mut seen = std::collections::HashSet::new();
    let terms = words.into_iter().filter(|word| keep_all || is_telling(word)).map(stem);
    terms.filter(|term| seen.insert(term.clone())).take(MAX_QUERY_TERMS).collect()
}

/// Lower case, with accents dropped. Other combining marks, such as Japanese voicing, stay.
fn plain(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd().default_case_fold().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc().collect()
}

fn stem(word: &str) -> String {
    let word = word.get(..word.floor_char_boundary(MAX_TERM_BYTES)).unwrap_or(word);
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

fn for_each_word<'a>(plain: &'a str, mut take: impl FnMut(&'a str)) {
    for run in runs(plain) {
        match run {
            SearchTextSegment::Word(word) => take(word),
            SearchTextSegment::Unspaced(run) => {
                grams(run, 1).chain(grams(run, 2)).for_each(&mut take)
            }
        }
    }
}

enum SearchTextSegment<'a> {
    Word(&'a str),
    /// Text in a script that does not mark where words end, searched by pairs of characters.
    Unspaced(&'a str),
}

fn runs(mut text: &str) -> impl Iterator<Item = SearchTextSegment<'_>> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let unspaced = is_unspaced(text.chars().next()?);
        let end = text.find(|c: char| !c.is_alphanumeric() || is_unspaced(c) != unspaced);
        let (run, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        Some(if unspaced { SearchTextSegment::Unspaced(run) } else { SearchTextSegment::Word(run) })
    })
}

/// Thai, Lao, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{EFF}' | '\u{3005}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' | '\u{20000}'..='\u{323AF}')
}

fn grams(run: &str, length: usize) -> impl Iterator<Item = &str> {
    let bounds = || run.char_indices().map(|(at, _)| at).chain([run.len()]);
    bounds().zip(bounds().skip(length)).filter_map(|(start, end)| run.get(start..end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(text: &str, query: &str) -> bool {
        let (terms, wanted) = (count_terms(text), query_terms(query));
        let among = terms_among(text, &wanted);
        assert!(wanted.iter().all(|term| among.contains(term) == terms.contains_key(term)));
        !wanted.is_empty() && wanted.iter().all(|term| terms.contains_key(term))
    }

    #[test]
    fn a_query_finds_other_forms_of_its_words() {
        assert!(finds("She was Running to the Café", "runs cafe"));
        assert!(finds("Backups go to tape", "where do the backups go?"));
        assert!(finds("明日は東京で会議があります", "東京 会議"));
        assert!(finds("我的猫很可爱", "猫"));
        assert!(finds("to be or to do", "to be"));
        assert!(finds("Dying skies, yelling at Élan", "die sky yell elan"));
        assert!(!finds("京都の東", "東京"));
    }

    #[test]
    fn punctuation_is_never_part_of_a_term() {
        assert_eq!(query_terms("\"tape\" NEAR(x*) -y:\0'; & |"), ["tape", "near", "x", "y"]);
    }
}
