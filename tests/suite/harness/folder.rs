use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

/// Files as their owner sees them, without going through the server.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative))
            .unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// The relative paths of the Markdown files at any depth, sorted.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.files().filter(|path| path.extension().is_some_and(|end| end == "md"));
        notes.map(|path| path.strip_prefix(&self.0).unwrap().display().to_string()).collect()
    }

    /// The files that hold `text` in their name or their bytes.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let pattern = regex::bytes::Regex::new(&regex::escape(text)).unwrap();
        let holds = |path: &Path| {
            path.to_string_lossy().contains(text)
                || fs::read(path).is_ok_and(|bytes| pattern.is_match(&bytes))
        };
        self.files().filter(|path| holds(path)).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = WalkDir::new(&self.0).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path())
    }
}
