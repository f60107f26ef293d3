use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, de::Error};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use unicode_normalization::UnicodeNormalization;

use super::{normalize::normalize, validation_error::Invalid};

const MAX_PATH_BYTES: usize = 1024;
const MAX_SEGMENT_BYTES: usize = 255;
const EXTENSION: &str = ".md";

/// A note's place in the brain: relative, with `/`, ending in `.md`, and with no part that starts
/// with a dot. Such a path cannot leave the brain or reach `.git` or `.obsidian`. Parsing gives no
/// other, so the paths of attachments and of settings take their own constructors.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct NotePath(String);

/// The vault's own settings that the server reads. No agent can name them.
pub const SETTINGS_FILES: [&str; 3] =
    [".obsidian/app.json", ".obsidian/daily-notes.json", ".obsidian/templates.json"];

impl NotePath {
    pub fn of_settings() -> [Self; 3] {
        SETTINGS_FILES.map(|path| Self(path.to_owned()))
    }

    /// A note or an attachment.
    pub fn of_any_file(path: &str) -> Result<Self, Invalid> {
        check_segments(path).map(|()| Self(path.to_owned()))
    }

    /// An attachment is a file with any extension but `.md`.
    pub fn of_attachment(path: &str) -> Option<Self> {
        Self::of_any_file(path).ok().filter(|it| !it.is_note() && !it.extension().is_empty())
    }

    pub fn of_note_or_attachment(path: &str) -> Result<Self, Invalid> {
        Self::of_attachment(path).map_or_else(|| path.parse(), Ok)
    }

    /// For stored records, which may name an attachment.
    pub fn deserialize_any<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::of_any_file(&String::deserialize(from)?).map_err(D::Error::custom)
    }

    pub fn is_note(&self) -> bool {
        without_extension(&self.0).is_some()
    }

    /// In lower case, and empty if there is none.
    pub fn extension(&self) -> String {
        self.file_name().rsplit_once('.').map_or("", |(_, end)| end).to_ascii_lowercase()
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same for paths that differ only in letter case or Unicode form.
    pub fn key(&self) -> String {
        key_of(&self.0)
    }

    /// Whether it has letters, such as `é`, that can be written as one character or as several.
    pub fn has_other_forms(&self) -> bool {
        self.0.nfc().ne(self.0.nfd())
    }

    /// Whether the two differ at most in how such letters are written.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.0.nfd().eq(other.0.nfd())
    }

    pub fn folder(&self) -> Folder {
        Folder(self.0.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned())
    }

    /// The file's name without `.md`.
    pub fn stem(&self) -> &str {
        without_extension(self.file_name()).unwrap_or(self.file_name())
    }
}

/// `name` without its `.md`, in any letter case, if it has one.
pub fn without_extension(name: &str) -> Option<&str> {
    let (stem, extension) = name.split_at_checked(name.len().checked_sub(EXTENSION.len())?)?;
    extension.eq_ignore_ascii_case(EXTENSION).then_some(stem)
}

impl FromStr for NotePath {
    type Err = Invalid;

    fn from_str(path: &str) -> Result<Self, Invalid> {
        check_segments(path)?;
        match without_extension(path) {
            Some(_) => Ok(Self(path.to_owned())),
            None => Err(Invalid::new("a note's path ends in .md, as in `Projects/Plan.md`")),
        }
    }
}

impl fmt::Display for NotePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A folder of the brain, with everything below it. The default is the whole brain.
#[derive(Debug, Clone, Default, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Folder(String);

impl Folder {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn key(&self) -> String {
        key_of(&self.0)
    }

    pub fn contains(&self, path: &NotePath) -> bool {
        self.is_root()
            || path.key().strip_prefix(&self.key()).is_some_and(|rest| rest.starts_with('/'))
    }

    /// Whether a write below such a folder fails would show whether a hidden note has its name.
    pub fn is_named_like_a_note(&self) -> bool {
        self.key().split('/').any(|part| without_extension(part).is_some())
    }

    pub fn join(&self, name: &str) -> Result<NotePath, Invalid> {
        if self.is_root() { name.parse() } else { format!("{}/{name}", self.0).parse() }
    }

    /// Where a note below this folder would be if the folder were `to`.
    pub fn relocate(&self, note: &NotePath, to: &Self) -> Result<NotePath, Invalid> {
        to.join(note.0.splitn(self.depth() + 1, '/').last().unwrap_or_default())
    }

    fn depth(&self) -> usize {
        self.ancestry().count()
    }

    /// This folder and each one above it, the root excepted.
    pub fn ancestry(&self) -> impl Iterator<Item = Self> {
        let parent =
            |folder: &Self| folder.0.rsplit_once('/').map(|(above, _)| Self(above.to_owned()));
        std::iter::successors(Some(self.clone()).filter(|folder| !folder.is_root()), parent)
    }
}

impl FromStr for Folder {
    type Err = Invalid;

    fn from_str(folder: &str) -> Result<Self, Invalid> {
        let folder = folder.trim().trim_start_matches("./").trim_end_matches('/');
        if folder.is_empty() || folder == "." {
            return Ok(Self::default());
        }
        check_segments(folder).map(|()| Self(folder.to_owned()))
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

/// Windows and SMB shares drop a name's trailing dots and spaces, so those do not tell names apart.
pub fn key_of(path: &str) -> String {
    let segments =
        path.split('/').map(|segment| normalize(segment).trim_end_matches(['.', ' ']).to_owned());
    segments.collect::<Vec<_>>().join("/")
}

fn check_segments(path: &str) -> Result<(), Invalid> {
    let any_segment = |test: fn(&str) -> bool| path.split('/').any(test);
    let fault = if path.len() > MAX_PATH_BYTES || any_segment(|part| part.len() > MAX_SEGMENT_BYTES)
    {
        "a path has at most 1,024 bytes, and each of its parts 255"
    } else if path.starts_with('/') || any_segment(|part| part == "..") {
        "a path is relative to the brain and stays inside it, with no leading `/` and no `..`"
    } else if path.contains('\\') || any_segment(|part| part.trim().is_empty()) {
        "the parts of a path are separated by a single `/`, and none is empty"
    } else if any_segment(|part| part.trim_start().starts_with('.')) {
        "no part of a path may start with a dot"
    } else if path.contains(char::is_control) {
        "a path holds no control characters"
    } else {
        return Ok(());
    };
    Err(Invalid::new(fault))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_the_brain_or_names_anything_but_a_note() {
        let refused = [
            "",
            ".md",
            "/etc/a.md",
            "../a.md",
            "a/../b.md",
            "a//b.md",
            "a\\b.md",
            ".git/a.md",
            "a/.b.md",
            "a.txt",
            "a\0.md",
            "a\n.md",
            "a.md/",
        ];
        for path in refused {
            assert!(path.parse::<NotePath>().is_err(), "{path:?}");
        }
        assert_eq!("Été/Plan v1.2.MD".parse::<NotePath>().unwrap().stem(), "Plan v1.2");
    }

    #[test]
    fn a_folder_contains_what_lies_below_it_in_any_spelling() {
        let folder: Folder = "Caf\u{e9}/".parse().unwrap();
        let contains = |path: &str| folder.contains(&path.parse().unwrap());
        assert!(
            contains("CAFE\u{301}/deep/a.md") && contains("café /a.md") && contains("café./a.md")
        );
        assert!(!contains("cafés/a.md") && !contains("café.md") && !contains("old/café/a.md"));
    }
}
