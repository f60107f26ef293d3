use std::sync::LazyLock;

use regex::Regex;

use super::{front_matter::FrontMatter, lines::lines, markdown::Outline};
use crate::domain::primitives::NotePath;

const MAX_TITLE_CHARACTERS: usize = 200;

/// A note's text, parsed.
pub struct ParsedNote<'a> {
    pub path: &'a NotePath,
    pub text: &'a str,
    pub front_matter: FrontMatter<'a>,
    pub outline: Outline,
}

impl<'a> ParsedNote<'a> {
    pub fn new(path: &'a NotePath, text: &'a str) -> Self {
        let front_matter = FrontMatter::of(text);
        Self { path, text, outline: Outline::of(text, front_matter.body_start()), front_matter }
    }

    /// The `title` property, else an opening top-level heading, else the file's name or, if a
    /// capture made that up, the opening words.
    pub fn title(&self) -> String {
        let property = self.front_matter.texts(&["title"]).into_iter().next();
        let heading = self.outline.headings.first().filter(|heading| heading.level == 1);
        let opening = has_generated_name(self.path).then(|| opening_words(self.body()));
        [property.as_deref(), heading.map(|heading| heading.text.trim()), opening.as_deref()]
            .into_iter()
            .flatten()
            .find(|title| !title.is_empty())
            .unwrap_or(self.path.stem())
            .chars()
            .take(MAX_TITLE_CHARACTERS)
            .collect()
    }

    /// The tags of the front matter and of the body, without `#`.
    pub fn tags(&self) -> Vec<String> {
        let (listed, mut seen) = (self.listed_tags(), std::collections::HashSet::new());
        let all = listed.iter().chain(self.outline.tags.iter().map(|(_, tag)| tag));
        all.filter(|tag| seen.insert(*tag)).cloned().collect()
    }

    /// Those of the front matter.
    pub fn listed_tags(&self) -> Vec<String> {
        let listed = self.front_matter.texts(&["tags", "tag"]);
        let tags = listed.iter().flat_map(|tags| tags.split([',', ' ']));
        let tags = tags.map(|tag| tag.trim_start_matches('#'));
        tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
    }

    pub fn body(&self) -> &'a str {
        self.front_matter.body()
    }
}

const MAX_OPENING_WORDS: usize = 12;

/// Whether the file's name is one that a capture made up, rather than one that a person chose.
pub fn has_generated_name(path: &NotePath) -> bool {
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new("^[0-9]{4}-[0-9]{2}-[0-9]{2}-.+-[0-9a-f]{8}$").ok());
    NAME.as_ref().is_some_and(|name| name.is_match(path.stem()))
}

/// The start of the first line that says anything, without a heading's marks.
pub fn opening_words(body: &str) -> String {
    let line = lines(body).map(|(_, line)| line).find(|line| line.contains(char::is_alphanumeric));
    let words = line.unwrap_or_default().split_whitespace();
    let mut words = words.skip_while(|word| word.chars().all(|c| c == '#'));
    let opening = words.by_ref().take(MAX_OPENING_WORDS).collect::<Vec<_>>().join(" ");
    if words.next().is_some() { opening + "…" } else { opening }
}
