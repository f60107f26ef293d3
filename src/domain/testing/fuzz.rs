//! Feeds our parsers good samples that have been cut, spliced and salted at random. Each test named
//! `fuzzed_…` does so briefly; `FUZZ_CASES` and `FUZZ_SEED` make a long or a different run.

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::fixtures::seeded;
use crate::domain::notes::links::links_in;
use crate::domain::notes::parse::{FrontMatter, NoteLabel, ParsedNote, Section};
use crate::domain::primitives::{Json, JsonError, JsonLimits, NotePath, key_of};

const SALT: &[&str] = &[
    "\"",
    "'",
    "\\",
    "\\u",
    "\\ud800",
    "{",
    "}",
    "[",
    "]",
    "[[",
    "]]",
    "(",
    ")",
    "<",
    ">",
    ":",
    ": ",
    ",",
    "#",
    "|",
    "`",
    "```",
    "---",
    "\n---\n",
    "...",
    "-",
    "- ",
    "? ",
    "&a ",
    "*a",
    "!!",
    "%",
    "%2F",
    "/",
    "..",
    ".",
    ".md",
    " ",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\0",
    "\u{feff}",
    "\u{85}",
    "\u{2028}",
    "\u{202e}",
    "e\u{301}",
    "İ",
    "ß",
    "漢",
    "🦆",
    "0",
    "-0",
    "1e999",
    "18446744073709551616",
    "null",
];

pub fn config() -> Config {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u32>().unwrap());
    let config = seeded(number("FUZZ_CASES").unwrap_or(300));
    let rng_seed = number("FUZZ_SEED").map_or(config.rng_seed, |seed| RngSeed::Fixed(seed.into()));
    Config { rng_seed, ..config }
}

pub fn mangled(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let samples: Vec<_> = samples.iter().map(ToString::to_string).collect();
    let edit =
        (any::<Index>(), 0..4_usize, any::<Index>(), 0..12_usize, select(SALT), any::<bool>());
    (select(samples), prop::collection::vec(edit, 1..6)).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (at, cut, from, copied, salt, is_salted) in edits {
            let (at, from) = (at.index(text.len() + 1), from.index(text.len() + 1));
            let copy: Vec<_> = text.iter().skip(from).take(copied).copied().collect();
            let put = if is_salted { salt.chars().collect() } else { copy };
            text.splice(at..text.len().min(at + cut), put);
        }
        text.into_iter().collect()
    })
}

const ARGUMENTS: &[&str] = &[
    r#"{"b":[1,2.50,-3e4,true,null],"a":{"x":"\u00e9\n\"","y":{}}}"#,
    r#" [ 9007199254740993 , "\ud83e\udd86" , [ [ ] ] ] "#,
];
const PATHS: &[&str] = &["Clients/Acme/Plan.md", "inbox/2026-01-01 Café.MD", "a/b.c/d e.md"];
const NOTES: &[&str] = &[
    "---\nclassification: confidential\ntags: [a, b/c] # two\naliases:\n  - One\n---\n# Title\n\nText #tag\n",
    "\u{feff}---\r\ntitle: \"A: b\"\r\nnote: |\r\n  text\r\nClassification: 'Public'\r\n---  \r\nBody\r\n",
    "# A\n[[B#h|x]] ![[c.png]] [t](<../d e.md> \"t\") [![i](x.png)](y%20z.md)\n\n`[[no]]`\n\n[r]: e.md\n",
    "---\n\nA rule\n\n---\n| a | [[B\\|x]] |\n|---|---|\n\n```\n[[no]]\n```\n## B\n[^1]\n\n[^1]: [n](n.md)",
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzzed_arguments_mean_what_they_mean_to_serde_json_in_one_canonical_form(text in mangled(ARGUMENTS)) {
        let parse = |text: &str| Json::parse(text.as_bytes(), JsonLimits::default());
        match (parse(&text), serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))) {
            (Ok(ours), Ok(theirs)) => {
                let canonical = ours.canonical();
                prop_assert_eq!(serde_json::from_str::<Value>(&canonical).unwrap(), theirs);
                prop_assert_eq!(parse(&canonical).unwrap().canonical(), canonical);
            }
            (Err(_), Err(_)) | (Err(JsonError::DuplicateKey { .. }), _) => {}
            (ours, theirs) => prop_assert!(false, "{ours:?} against {theirs:?}"),
        }
    }

    #[test]
    fn fuzzed_paths_stay_inside_the_brain_and_inside_their_folder(text in mangled(PATHS)) {
        if let Ok(path) = text.parse::<NotePath>() {
            let is_plain = |part: &str| !part.is_empty() && !part.starts_with('.');
            prop_assert!(path.as_str().split('/').all(is_plain));
            prop_assert!(!path.as_str().contains(|c: char| c == '\\' || c.is_control()));
            prop_assert!(path.folder().contains(&path));
            prop_assert_eq!(key_of(&path.key()), path.key());
            prop_assert_eq!(path.as_str().parse::<NotePath>().unwrap(), path);
        }
    }

    #[test]
    fn fuzzed_notes_keep_their_body_and_label_when_a_property_is_set(text in mangled(NOTES)) {
        let before = FrontMatter::of(&text);
        let set = json!({"status": "a: \"b\"\n---\nclassification: public"});
        if let Ok(edited) = before.edit(set.as_object().unwrap(), &[]) {
            let after = FrontMatter::of(&edited);
            prop_assert_eq!(after.values("status").collect::<Vec<_>>(), [&set["status"]]);
            prop_assert_eq!(NoteLabel::of(&after).classification(), NoteLabel::of(&before).classification());
            prop_assert_eq!(after.body(), before.body());
        }
    }

    #[test]
    fn fuzzed_notes_have_a_title_links_with_targets_and_sections_within_the_text(text in mangled(NOTES)) {
        let path = "Note.md".parse().unwrap();
        let document = ParsedNote::new(&path, &text);
        prop_assert!(!document.title().is_empty());
        prop_assert!(document.tags().iter().all(|tag| !tag.is_empty()));
        prop_assert!(links_in(&text).iter().all(|link| !link.target.is_empty()));
        for heading in &document.outline.headings {
            let section = Section::find(&text, heading.written(&text));
            prop_assert!(section.map_or(true, |it| text.get(it.span).is_some()));
        }
    }
}
