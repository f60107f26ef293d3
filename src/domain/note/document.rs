use super::{front_matter::FrontMatter, lines::slice, markdown::Outline, path::NotePath};

const MAX_TITLE_CHARACTERS: usize = 200;

/// A note's text, parsed.
pub struct Document<'a> {
    pub path: &'a NotePath,
    pub text: &'a str,
    pub front_matter: FrontMatter<'a>,
    pub outline: Outline,
}

impl<'a> Document<'a> {
    pub fn new(path: &'a NotePath, text: &'a str) -> Self {
        let front_matter = FrontMatter::of(text);
        Self { path, text, outline: Outline::of(text, front_matter.body_start()), front_matter }
    }

    /// The `title` property, else an opening top-level heading, else the file's name.
    pub fn title(&self) -> String {
        let property = self.front_matter.texts(&["title"]).into_iter().next();
        let heading = self.outline.headings.first().filter(|heading| heading.level == 1);
        let title = property.as_deref().or(heading.map(|heading| heading.text.trim()));
        title
            .filter(|title| !title.is_empty())
            .unwrap_or(self.path.stem())
            .chars()
            .take(MAX_TITLE_CHARACTERS)
            .collect()
    }

    pub fn aliases(&self) -> Vec<String> {
        self.front_matter.texts(&["aliases", "alias"])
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
        slice(self.text, self.front_matter.body_start()..self.text.len())
    }
}
