//! Turns text into search terms. Doing it here, not in the database, makes SQLite and Postgres find
//! the same notes and leaves no query syntax for punctuation to break.

use std::collections::HashMap;

use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

const MAX_TERM_BYTES: usize = 64;
const MAX_QUERY_TERMS: usize = 32;
/// Stands in a term for the punctuation between two parts of an identifier, such as `ADR-0071`.
const JOINER: char = '‿';
pub(super) const CONNECTORS: [char; 5] = ['-', '.', '_', '/', ':'];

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

/// The distinct terms of a query, each with its word. Stop words count only if there is nothing else.
pub(super) fn query_terms(query: &str) -> Vec<(String, String)> {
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
    let terms = words
        .into_iter()
        .filter(|word| keep_all || is_telling(word))
        .map(|word| (stem(word), word.to_owned()));
    terms.filter(|(term, _)| seen.insert(term.clone())).take(MAX_QUERY_TERMS).collect()
}

/// Lower case, with accents dropped. Other combining marks, such as Japanese voicing, stay.
pub(super) fn plain(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    // Folding is slow, and most texts need it for a few characters, with the one that each may join.
    while let Some(start) = rest.bytes().position(|byte| !byte.is_ascii()) {
        let length = rest.bytes().skip(start).take_while(|byte| !byte.is_ascii()).count();
        let (taken, after) = rest.split_at(start + length);
        let (ascii, other) = taken.split_at(start.saturating_sub(1));
        plain.push_str(ascii);
        plain.extend(folded(other));
        rest = after;
    }
    plain.push_str(rest);
    plain.make_ascii_lowercase();
    plain
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.nfkd().default_case_fold().filter(|c| !is_optional_mark(*c)).nfc()
}

/// Accents, the points of Hebrew, and the vowel marks and the stretching of Arabic.
fn is_optional_mark(c: char) -> bool {
    matches!(c,
        '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5BD}' | '\u{5BF}' | '\u{5C1}' | '\u{5C2}' | '\u{5C7}'
        | '\u{640}' | '\u{64B}'..='\u{65F}' | '\u{670}')
}

pub(super) fn stem(word: &str) -> String {
    let word = word.get(..word.floor_char_boundary(MAX_TERM_BYTES)).unwrap_or(word);
    match word.contains(CONNECTORS) {
        true => word.replace(CONNECTORS, &JOINER.to_string()),
        false => Stemmer::create(Algorithm::English).stem(word).into_owned(),
    }
}

pub(super) fn for_each_word<'a>(plain: &'a str, mut take: impl FnMut(&'a str)) {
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

/// After two words that a connector joins, and of which one has a digit, comes the pair as a word.
fn runs(text: &str) -> impl Iterator<Item = SearchTextSegment<'_>> {
    let (mut rest, mut last_word, mut pair) = (text, "", None);
    std::iter::from_fn(move || {
        if pair.is_some() {
            return pair.take().map(SearchTextSegment::Word);
        }
        let (gap, from_run) = rest.split_at(rest.find(char::is_alphanumeric)?);
        let unspaced = from_run.starts_with(is_unspaced);
        let end = from_run.find(|c: char| !c.is_alphanumeric() || is_unspaced(c) != unspaced);
        let run;
        (run, rest) = from_run.split_at(end.unwrap_or(from_run.len()));
        let before = std::mem::replace(&mut last_word, if unspaced { "" } else { run });
        if unspaced {
            return Some(SearchTextSegment::Unspaced(run));
        }
        if gap.len() == 1 && gap.starts_with(CONNECTORS) && !before.is_empty() {
            let end = text.len() - rest.len();
            pair = text
                .get(end - run.len() - 1 - before.len()..end)
                .filter(|it| it.bytes().any(|it| it.is_ascii_digit()));
        }
        Some(SearchTextSegment::Word(run))
    })
}

/// The scripts that Unicode breaks into lines by dictionary or by character, with Tibetan and Hangul.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        // Thai, Lao, Tibetan and Myanmar; Khmer; the Tai scripts, Buginese, Balinese and Batak.
        '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{1950}'..='\u{1AAF}' | '\u{1B00}'..='\u{1B7F}' | '\u{1BC0}'..='\u{1BFF}'
        // Kana, Bopomofo, Han and Yi; Javanese, Cham, more Myanmar and Tai Viet; Hangul.
        | '\u{3005}'..='\u{A4CF}' | '\u{A980}'..='\u{AADF}' | '\u{AC00}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}'
        // Ahom; Tangut, Khitan, older kana and Nüshu; more Han.
        | '\u{11700}'..='\u{1174F}' | '\u{17000}'..='\u{1B2FF}' | '\u{20000}'..='\u{3FFFF}')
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
        !wanted.is_empty() && wanted.iter().all(|(term, _)| terms.contains_key(term))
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
        assert!(finds("اللُّغَةُ العَرَبِيَّةُ שָׁלוֹם", "العربية שלום"));
        for (text, word) in [
            ("ខ្ញុំស្រឡាញ់ភាសាខ្មែរណាស់", "ភាសា"),
            ("ကျွန်တော်မြန်မာစာသင်နေသည်", "မြန်မာ"),
            ("ꆈꌠꁱꂷ", "ꁱꂷ"),
            ("ꦲꦤꦕꦫꦏ", "ꦕꦫ"),
            ("བོད་ཡིག་སློབ", "ཡིག"),
        ] {
            assert!(finds(text, word), "{word}");
        }
        assert!(finds("See ADR-0071-tapes.md, for 3.0.14.", "adr_0071 3.0.14"));
        assert!(!finds("ADR 12 and ticket 0071", "ADR-0071"));
    }

    #[test]
    fn folding_in_parts_is_folding_the_whole() {
        let pieces = [
            "", "A", "e ", "É", "\u{301}", "\u{338}", "=", "ẞ", "か", "\u{3099}", "ﬁ", "ᄀ", "ᅡ",
            "Ａ",
        ];
        for one in pieces {
            for text in pieces.iter().flat_map(|two| pieces.map(|three| [one, two, three].concat()))
            {
                assert_eq!(plain(&text), String::from_iter(folded(&text)));
            }
        }
    }

    #[test]
    fn punctuation_is_never_part_of_a_term() {
        let terms = query_terms("\"tape\" NEAR(x*) -y:\0'; & |").into_iter().map(|(term, _)| term);
        assert_eq!(Vec::from_iter(terms), ["tape", "near", "x", "y"]);
    }
}
