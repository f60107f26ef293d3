//! The settings that Obsidian keeps in the vault.

use regex::{RegexBuilder, RegexSet, RegexSetBuilder};
use serde::{Deserialize, de::DeserializeOwned};

use crate::domain::notes::content::NoteContent;
use crate::domain::primitives::{Folder, Invalid, NotePath};

pub struct VaultSettings {
    excluded: Vec<String>,
    pub(super) daily: Option<DailyNoteSettings>,
    pub(super) templates: TemplateSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AppSettings {
    user_ignore_filters: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DailyNoteSettings {
    pub folder: Option<String>,
    pub format: Option<String>,
    pub template: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TemplateSettings {
    pub folder: Option<String>,
    pub date_format: Option<String>,
    pub time_format: Option<String>,
}

/// The notes that a search or a list leaves out. They can still be read: this is tidiness, not protection.
#[derive(Clone)]
pub struct ExcludedFiles(RegexSet);

impl VaultSettings {
    /// From what is at each of [`NotePath::of_settings`].
    pub fn read(files: Vec<Option<NoteContent>>) -> Self {
        let mut files = files.into_iter();
        let app = parse::<AppSettings>(files.next().flatten()).unwrap_or_default();
        Self {
            excluded: app.user_ignore_filters.unwrap_or_default(),
            daily: parse(files.next().flatten()),
            templates: parse(files.next().flatten()).unwrap_or_default(),
        }
    }

    /// A call that names an excluded folder wants what is in it.
    pub fn excluded_below(&self, asked: &Folder) -> ExcludedFiles {
        ExcludedFiles::new(self.excluded.iter().cloned(), asked)
    }

    /// A template's checkboxes are nobody's tasks.
    pub fn excluded_from_tasks(&self, asked: &Folder) -> ExcludedFiles {
        let folder = filled(&self.templates.folder).map(|folder| format!("{folder}/"));
        let daily = self.daily_template().map(|path| path.to_string());
        ExcludedFiles::new(self.excluded.iter().cloned().chain(folder).chain(daily), asked)
    }

    pub(super) fn daily_template(&self) -> Option<NotePath> {
        let name = filled(&self.daily.as_ref()?.template)?;
        name.parse().or_else(|_: Invalid| format!("{name}.md").parse()).ok()
    }

    /// Whether they name this path, or something below it.
    pub fn depend_on(&self, path: &str) -> bool {
        let daily = self.daily.as_ref().and_then(|daily| filled(&daily.folder)).map(str::to_owned);
        let templates = filled(&self.templates.folder).map(str::to_owned);
        let named = [daily, templates, self.daily_template().map(|it| it.to_string())];
        let mut named = named.iter().flatten().chain(&self.excluded);
        named.any(|it| format!("{it}/").starts_with(&format!("{path}/")))
    }
}

impl ExcludedFiles {
    /// A filter is the start of a path or, between slashes, a regular expression.
    fn new(filters: impl Iterator<Item = String>, asked: &Folder) -> Self {
        let pattern =
            |filter: &str| match filter.strip_prefix('/').and_then(|it| it.strip_suffix('/')) {
                Some(expression) if !expression.is_empty() => expression.to_owned(),
                _ => format!("^{}", regex::escape(filter)),
            };
        let is_kept = |pattern: &String| {
            let expression = RegexBuilder::new(pattern).case_insensitive(true).build();
            expression.is_ok_and(|it| asked.is_root() || !it.is_match(&format!("{asked}/")))
        };
        let patterns = filters.filter(|it| !it.trim().is_empty()).map(|it| pattern(it.trim()));
        let all = RegexSetBuilder::new(patterns.filter(is_kept)).case_insensitive(true).build();
        Self(all.unwrap_or_default())
    }

    pub fn contains(&self, path: &NotePath) -> bool {
        !self.0.is_empty() && self.0.is_match(path.as_str())
    }
}

/// Obsidian writes an empty text for a setting that was cleared.
pub(super) fn filled(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(|it| it.trim().trim_matches('/')).filter(|it| !it.is_empty())
}

/// `None` if the file is there and cannot be read.
fn parse<T: DeserializeOwned + Default>(file: Option<NoteContent>) -> Option<T> {
    match file {
        Some(NoteContent::Text(text)) => {
            serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
        }
        Some(_) => None,
        None => Some(T::default()),
    }
}
