//! Reads a note's YAML front matter, and edits it without touching any other byte.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::{Map, Value};
use serde_saphyr::NonFiniteFloatPolicy;

use super::lines::{line_ending, lines, slice};
use crate::domain::primitives::{Invalid, normalize};

/// Longer front matter is not parsed: a YAML parser's time and memory are worth bounding.
const MAX_PARSED_BYTES: usize = 256 * 1024;
/// Each `#` that is tried as the start of a comment costs a parse.
const MAX_COMMENT_MARKS: usize = 8;
/// YAML aliases can make a short block stand for a huge one.
const MAX_REPLAYED_EVENTS: usize = 2_000;
const MAX_ALIASES: usize = 100;
const STAMPED_KEYS: [&str; 4] = ["classification", "principal", "zone", "created"];

pub type Properties = Map<String, Value>;

/// A note's text, split at its front matter.
pub struct FrontMatter<'a> {
    text: &'a str,
    /// What lies between the fences, or after an opening fence that is never closed.
    block: Range<usize>,
    /// Where the body starts, if the fence is closed.
    body: Option<usize>,
    /// `None` if the block is not a YAML mapping: broken, or prose under a horizontal rule.
    properties: Option<Properties>,
}

impl<'a> FrontMatter<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut rest = lines(text).skip_while(|(_, line)| bare(line).is_empty());
        let Some((at, fence)) = rest.next().filter(|(_, line)| bare(line) == "---") else {
            return Self { text, block: 0..0, body: None, properties: Some(Properties::new()) };
        };
        let start = at + fence.len();
        match rest.find(|(_, line)| matches!(line.trim_end(), "---" | "...")) {
            Some((end, fence)) => {
                let properties = parse(slice(text, start..end));
                Self { text, block: start..end, body: Some(end + fence.len()), properties }
            }
            None => Self { text, block: start..text.len(), body: None, properties: None },
        }
    }

    /// The raw block, if there is one that could not be parsed.
    pub fn unparsed(&self) -> Option<&'a str> {
        self.properties.is_none().then(|| slice(self.text, self.block.clone()))
    }

    /// The values of `key`, which is in folded form. A note may spell one key in several ways.
    pub fn values<'s>(&'s self, key: &'s str) -> impl Iterator<Item = &'s Value> {
        self.properties
            .iter()
            .flatten()
            .filter(move |(name, _)| normalize(name) == key)
            .map(|(_, value)| value)
    }

    /// The texts under any of `keys`, whether given alone or as a list.
    pub fn texts(&self, keys: &[&str]) -> Vec<String> {
        keys.iter().flat_map(|key| self.values(key)).flat_map(texts_in).collect()
    }

    pub fn aliases(&self) -> Vec<String> {
        self.texts(&["aliases", "alias"]).into_iter().take(MAX_ALIASES).collect()
    }

    /// The values that a person wrote, without the keys and without what Doorward stamps on a note.
    pub fn searchable_text(&self) -> String {
        let properties = self.properties.iter().flatten();
        let written =
            properties.filter(|(key, _)| !STAMPED_KEYS.contains(&normalize(key).as_str()));
        written.flat_map(|(_, value)| texts_in(value)).collect::<Vec<_>>().join("\n")
    }

    /// Where the Markdown starts. A block that is not a mapping counts as Markdown.
    pub fn body_start(&self) -> usize {
        self.body.filter(|_| self.properties.is_some()).unwrap_or_else(|| self.after_bom())
    }

    pub fn body(&self) -> &'a str {
        slice(self.text, self.body_start()..self.text.len())
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.properties.iter().flatten()
    }

    /// The note with the keys in `set` replaced or added, and those in `unset` removed.
    pub fn edit(&self, set: &Properties, unset: &[String]) -> Result<String, Invalid> {
        let unsafe_to_edit = || {
            Invalid::new(
                "the note's front matter is not plain `key: value` YAML, so it cannot be changed safely; read the note, and use brain_edit",
            )
        };
        let before = self.properties.as_ref().ok_or_else(unsafe_to_edit)?;
        if self.body.is_none() {
            return Ok(if set.is_empty() { self.text.to_owned() } else { self.prepend(set) });
        }
        let ending = line_ending(self.text);
        let dropped: Vec<String> = set.keys().chain(unset).map(|key| normalize(key)).collect();
        let mut pending = set.clone();
        let mut block = String::new();
        for (key, entry) in entries(slice(self.text, self.block.clone())) {
            match key.filter(|key| dropped.contains(key)) {
                None => block.push_str(entry),
                Some(key) => {
                    let (now, later) =
                        pending.into_iter().partition(|(name, _)| normalize(name) == key);
                    let commented = format!("{}{ending}", comment_on(entry));
                    block.push_str(&render(&now, ending).replacen(ending, &commented, 1));
                    pending = later;
                }
            }
        }
        block.push_str(&render(&pending, ending));

        // YAML has layouts that defeat an edit by lines, so the result is read back and compared.
        let mut expected = before.clone();
        expected.retain(|key, _| !dropped.contains(&normalize(key)));
        expected.extend(parse(&render(set, "\n")).ok_or_else(unsafe_to_edit)?);
        if parse(&block) != Some(expected) {
            return Err(unsafe_to_edit());
        }
        let (head, tail) = (
            slice(self.text, 0..self.block.start),
            slice(self.text, self.block.end..self.text.len()),
        );
        Ok(format!("{head}{block}{tail}"))
    }

    /// Like [`edit`](Self::edit), but a note that merely opens with a horizontal rule gets front
    /// matter above it.
    pub fn edit_or_add(&self, set: &Properties, unset: &[String]) -> Result<String, Invalid> {
        let is_prose = |block: &str| {
            let first = lines(block).next().map_or("", |(_, line)| line);
            let opens_with_key = key_of(first).is_some() || first.starts_with('{');
            let holds_keys = self.body.is_some()
                && entries(block)
                    .iter()
                    .any(|(key, _)| key.as_ref().is_some_and(|key| !key.contains(' ')));
            !opens_with_key && !holds_keys
        };
        match self.unparsed() {
            Some(block) if is_prose(block) && set.is_empty() => Ok(self.text.to_owned()),
            Some(block) if is_prose(block) => Ok(self.prepend(set)),
            _ => self.edit(set, unset),
        }
    }

    /// The whole text, unchanged, below new front matter.
    pub fn prepend(&self, properties: &Properties) -> String {
        let ending = line_ending(self.text);
        let (bom, text) = self.text.split_at(self.after_bom());
        format!("{bom}---{ending}{}---{ending}{text}", render(properties, ending))
    }

    fn after_bom(&self) -> usize {
        self.text.len() - self.text.trim_start_matches('\u{feff}').len()
    }
}

fn texts_in(value: &Value) -> impl Iterator<Item = String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = |item: &Value| match item {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(item.to_string()),
        _ => None,
    };
    items.iter().filter_map(text).filter(|text| !text.is_empty())
}

fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

fn parse(block: &str) -> Option<Properties> {
    /// `{{date}}` and `<% tp.date.now() %>` are common in templates, and are not YAML.
    static TEMPLATE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\{\{[^\r\n{}]*\}\}|<%[^\r\n]*?%>").ok());
    if block.len() > MAX_PARSED_BYTES {
        return None;
    }
    let read = |yaml: &str| {
        // Without strict booleans, a tag `no` would become `false`.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            non_finite_float_policy: NonFiniteFloatPolicy::AsString,
            with_snippet: false,
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPLAYED_EVENTS },
            budget: serde_saphyr::budget! { max_total_scalar_bytes: 2 * MAX_PARSED_BYTES },
        };
        match serde_saphyr::from_str_with_options(yaml, options).ok()? {
            Value::Object(properties) => Some(properties),
            Value::Null => Some(Properties::new()),
            _ => None,
        }
    };
    read(block).or_else(|| read(&TEMPLATE.as_ref()?.replace_all(block, "template")))
}

/// Splits a block into top-level entries, each with its folded key. Comments and blank lines
/// between entries stand alone, with no key, so that they outlive their neighbours.
fn entries(block: &str) -> Vec<(Option<String>, &str)> {
    let mut spans: Vec<(Option<String>, Range<usize>)> = Vec::new();
    let mut open: Option<usize> = None;
    for (at, line) in lines(block) {
        let end = at + line.len();
        let is_filler = line.trim().is_empty() || line.starts_with('#');
        let continues = line.starts_with([' ', '\t', ']', '}'])
            || line.starts_with("- ")
            || line.trim_end() == "-";
        match open.filter(|_| continues && !is_filler) {
            Some(entry) => {
                spans.truncate(entry + 1);
                spans.iter_mut().skip(entry).for_each(|(_, span)| span.end = end);
            }
            None if is_filler => spans.push((None, at..end)),
            None => {
                open = Some(spans.len());
                spans.push((key_of(line), at..end));
            }
        }
    }
    spans.into_iter().map(|(key, span)| (key, slice(block, span))).collect()
}

/// The comment that ends an entry's first line, with the space before it. A `#` may also be part of
/// a quoted value, so a comment is what the entry means the same without.
fn comment_on(entry: &str) -> &str {
    let line = entry.split(['\r', '\n']).next().unwrap_or_default();
    let starts = line.match_indices(" #").take(MAX_COMMENT_MARKS);
    let mut tails =
        starts.map(|(at, _)| slice(line, slice(line, 0..at).trim_end().len()..line.len()));
    let is_comment = |tail: &&str| {
        let kept = slice(line, 0..line.len() - tail.len());
        let without = parse(&[kept, slice(entry, line.len()..entry.len())].concat());
        without.is_some() && without == parse(entry)
    };
    tails.find(is_comment).unwrap_or_default()
}

fn key_of(line: &str) -> Option<String> {
    let key = match line.chars().next()? {
        quote @ ('"' | '\'') => line.split(quote).nth(1)?,
        _ => line
            .split_once(": ")
            .map(|(key, _)| key)
            .or_else(|| line.trim_end().strip_suffix(':'))?,
    };
    Some(normalize(key))
}

/// The YAML library quotes whatever needs it, so a value cannot add a key or close the fence.
fn render(properties: &Properties, ending: &str) -> String {
    if properties.is_empty() {
        return String::new();
    }
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    serde_saphyr::to_string_with_options(properties, options)
        .unwrap_or_default()
        .replace('\n', ending)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::domain::testing::fixtures::seeded;

    fn edit(text: &str, set: Value, unset: &[&str]) -> Result<String, Invalid> {
        let unset: Vec<_> = unset.iter().map(ToString::to_string).collect();
        FrontMatter::of(text).edit(set.as_object().unwrap(), &unset)
    }

    #[test]
    fn an_edit_keeps_comments_line_ends_and_other_keys_byte_for_byte() {
        let note = "\u{feff}--- \r\n# mine\r\nTags:\r\n- a\r\n\r\n- b\r\n# why\r\nkeep:   'x'  # note\r\nold: 1\r\n---\r\nBody";
        assert_eq!(
            edit(note, json!({"tags": ["c"], "new": true}), &["OLD"]).unwrap(),
            "\u{feff}--- \r\n# mine\r\ntags:\r\n  - c\r\n# why\r\nkeep:   'x'  # note\r\nnew: true\r\n---\r\nBody"
        );
    }

    #[test]
    fn a_note_without_front_matter_gets_some() {
        assert_eq!(edit("# Hi\n", json!({"a": 1}), &[]).unwrap(), "---\na: 1\n---\n# Hi\n");
    }

    #[test]
    fn template_syntax_survives_an_edit() {
        let note = "---\ncreated: {{date}} {{time}}\nby: <% tp.user(\"a: b\") %>\n---\n";
        assert_eq!(edit(note, json!({"a": 1}), &[]).unwrap(), note.replace("%>\n", "%>\na: 1\n"));
    }

    #[test]
    fn front_matter_that_cannot_be_edited_by_lines_is_left_alone() {
        for note in ["---\n{a: 1, b: 2}\n---\n", "---\na: [1\n---\n", "---\na: &x 1\nb: *x\n---\n"]
        {
            assert!(edit(note, json!({"a": 2}), &[]).is_err(), "{note}");
        }
    }

    #[test]
    fn ordinary_yaml_oddities_are_read() {
        let note = "---\n2024: year\ntags: [no, 1.5]\nratio: .inf\ndate: 2024-01-01\n---\n";
        assert_eq!(FrontMatter::of(note).texts(&["tags"]), ["no", "1.5"]);
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn any_text_written_as_a_value_is_read_back_as_that_text(
            value in r#"(---|\.\.\.|: |[ a#'"\\\n\r\t\x00\u{85}\u{2028}\u{feff}{}\[\]&*!|>%@`-]|null|1){0,8}"#
        ) {
            let note = edit("---\nz: 1\n---\nBody", json!({"title": value}), &[]).unwrap();
            let read = FrontMatter::of(&note);
            prop_assert_eq!(read.properties.clone().map(Value::Object), Some(json!({"z": 1, "title": value})));
            prop_assert_eq!(slice(&note, read.body_start()..note.len()), "Body");
        }
    }

    #[test]
    fn aliases_may_repeat_a_little_but_not_multiply() {
        let is_parsed =
            |yaml: String| FrontMatter::of(&format!("---\n{yaml}---\n")).unparsed().is_none();
        let nested = |levels: usize| {
            let level =
                |n: usize| format!("k{n}: &k{n} [{}]\n", vec![format!("*k{}", n - 1); 9].join(","));
            format!("k0: &k0 [a]\n{}", (1..=levels).map(level).collect::<String>())
        };
        assert_eq!([2, 4].map(|levels| is_parsed(nested(levels))), [true, false]);
        assert!(!is_parsed(format!(
            "a: &a {}\nb: [{}]\n",
            "x".repeat(100_000),
            ["*a"; 50].join(",")
        )));
    }
}
