use super::{
    capture::{has_generated_name, opening_words},
    front_matter::FrontMatter,
    markdown::Outline,
    path::NotePath,
};

const MAX_TITLE_CHARACTERS: usize = 200;

/// A note's text, parsed.
pub struct Document<'a> {
    pub path: &'a NotePath,
    pub front_matter: FrontMatter<'a>,
    pub outline: Outline,
}

impl<'a> Document<'a> {
    pub fn new(path: &'a NotePath, text: &'a str) -> Self {
        let front_matter = FrontMatter::of(text);
        Self { path, outline: Outline::of(text, front_matter.body_start()), front_matter }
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
        let listed = self.front_matter.texts(&["tags", "tag"]);
        let listed = listed
            .iter()
            .flat_map(|tags| tags.split([',', ' ']))
            .map(|tag| tag.trim_start_matches('#'));
        let mut seen = std::collections::HashSet::new();
        let all = listed.chain(self.outline.tags.iter().map(String::as_str));
        all.filter(|tag| !tag.is_empty() && seen.insert(*tag)).map(str::to_owned).collect()
    }

    pub fn body(&self) -> &'a str {
        self.front_matter.body()
    }
}
