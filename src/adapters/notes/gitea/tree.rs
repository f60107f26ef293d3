//! What one commit holds, less its dot-paths.

use std::collections::{BTreeMap, BTreeSet};

use super::api::{Api, Fault, TreeEntry};
use crate::{domain::note::path::NotePath, ports::note_store::Stamp};

/// The default is an empty repository.
#[derive(Default)]
pub struct Tree {
    pub commit: Option<String>,
    entries: BTreeMap<String, Entry>,
}

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub kind: Kind,
    /// Git's id of the object.
    pub id: String,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    /// A symbolic link or a submodule.
    Other,
}

impl Tree {
    /// Lists only the folders that differ from those of `earlier`.
    pub async fn load(api: &Api, commit: Option<String>, earlier: &Self) -> Result<Self, Fault> {
        let mut entries = BTreeMap::new();
        let mut folders = Vec::from_iter(commit.clone().map(|id| (String::new(), id)));
        while let Some((prefix, id)) = folders.pop() {
            let is_new = earlier.below(&prefix).next().is_none();
            for listed in api.tree(&id, is_new).await? {
                if listed.path.split('/').any(|part| part.starts_with('.')) {
                    continue;
                }
                let (path, entry) = (format!("{prefix}{}", listed.path), Entry::from(listed));
                if entry.kind == Kind::Folder && !is_new {
                    let prefix = format!("{path}/");
                    if earlier.entries.get(&path) == Some(&entry) {
                        entries.extend(earlier.below(&prefix).map(|(p, e)| (p.clone(), e.clone())));
                    } else {
                        folders.push((prefix, entry.id.clone()));
                    }
                }
                entries.insert(path, entry);
            }
        }
        Ok(Self { commit, entries })
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.get(path)
    }

    pub fn note(&self, path: &NotePath) -> Option<&Entry> {
        self.entry(path.as_str()).filter(|entry| entry.kind == Kind::File)
    }

    pub fn notes(&self) -> Vec<(NotePath, Stamp)> {
        let files = self.entries.iter().filter(|(_, entry)| entry.kind == Kind::File);
        files.filter_map(|(path, entry)| Some((path.parse().ok()?, entry.stamp()))).collect()
    }

    /// The notes that are in only one of the trees, or differ between them.
    pub fn differences(&self, other: &Self) -> Vec<NotePath> {
        let paths = self.entries.keys().chain(other.entries.keys());
        let differing: BTreeSet<_> =
            paths.filter(|path| self.entry(path) != other.entry(path)).collect();
        differing.into_iter().filter_map(|path| path.parse().ok()).collect()
    }

    fn below(&self, prefix: &str) -> impl Iterator<Item = (&String, &Entry)> {
        let from_prefix = self.entries.range(prefix.to_owned()..);
        from_prefix.take_while(move |(path, _)| path.starts_with(prefix))
    }
}

impl Entry {
    pub fn stamp(&self) -> Stamp {
        Stamp(self.id.clone())
    }
}

impl From<TreeEntry> for Entry {
    fn from(TreeEntry { mode, sha, size, .. }: TreeEntry) -> Self {
        let kind = match mode.as_str() {
            "040000" => Kind::Folder,
            file if file.starts_with("100") => Kind::File,
            _ => Kind::Other,
        };
        Self { kind, id: sha, size }
    }
}
