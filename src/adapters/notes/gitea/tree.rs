//! What one commit holds, less its dot-paths other than the vault's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::api::{GiteaApi, GiteaError, GiteaTreeEntry};
use crate::domain::primitives::{NotePath, SETTINGS_FILES};
use crate::ports::notes::Etag;

/// The default is an empty repository.
#[derive(Default)]
pub struct GitTree {
    pub commit: Option<String>,
    entries: BTreeMap<String, GitTreeEntry>,
}

#[derive(Clone, PartialEq)]
pub struct GitTreeEntry {
    pub kind: GitEntryKind,
    /// Git's id of the object.
    pub id: String,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GitEntryKind {
    File,
    Folder,
    /// A symbolic link or a submodule.
    Other,
}

impl GitTree {
    /// Lists only the folders that differ from those of `earlier`.
    pub async fn load(
        api: &GiteaApi,
        commit: Option<String>,
        earlier: &Self,
    ) -> Result<Self, GiteaError> {
        let mut entries = BTreeMap::new();
        let mut folders = Vec::from_iter(commit.clone().map(|id| (String::new(), id)));
        while let Some((prefix, id)) = folders.pop() {
            let is_new = earlier.below(&prefix).next().is_none();
            for listed in api.tree(&id, is_new).await? {
                let (path, entry) =
                    (format!("{prefix}{}", listed.path), GitTreeEntry::from(listed));
                let is_setting =
                    SETTINGS_FILES.iter().any(|file| Path::new(file).starts_with(&path));
                if path.split('/').any(|part| part.starts_with('.')) && !is_setting {
                    continue;
                }
                if entry.kind == GitEntryKind::Folder && !is_new {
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

    pub fn entry(&self, path: &str) -> Option<&GitTreeEntry> {
        self.entries.get(path)
    }

    pub fn note(&self, path: &NotePath) -> Option<&GitTreeEntry> {
        self.entry(path.as_str()).filter(|entry| entry.kind == GitEntryKind::File)
    }

    pub fn notes(&self) -> Vec<(NotePath, Etag)> {
        let files = self.entries.iter().filter(|(_, entry)| entry.kind == GitEntryKind::File);
        files.filter_map(|(path, entry)| Some((path.parse().ok()?, entry.etag()))).collect()
    }

    pub fn attachments(&self) -> Vec<NotePath> {
        let files = self.entries.iter().filter(|(_, entry)| entry.kind == GitEntryKind::File);
        files.filter_map(|(path, _)| NotePath::of_attachment(path)).collect()
    }

    /// The notes that are in only one of the trees, or differ between them.
    pub fn differences(&self, other: &Self) -> Vec<NotePath> {
        let paths = self.entries.keys().chain(other.entries.keys());
        let differing: BTreeSet<_> =
            paths.filter(|path| self.entry(path) != other.entry(path)).collect();
        differing.into_iter().filter_map(|path| path.parse().ok()).collect()
    }

    fn below(&self, prefix: &str) -> impl Iterator<Item = (&String, &GitTreeEntry)> {
        let from_prefix = self.entries.range(prefix.to_owned()..);
        from_prefix.take_while(move |(path, _)| path.starts_with(prefix))
    }
}

impl GitTreeEntry {
    pub fn etag(&self) -> Etag {
        Etag(self.id.clone())
    }
}

impl From<GiteaTreeEntry> for GitTreeEntry {
    fn from(GiteaTreeEntry { mode, sha, size, .. }: GiteaTreeEntry) -> Self {
        let kind = match mode.as_str() {
            "040000" => GitEntryKind::Folder,
            file if file.starts_with("100") => GitEntryKind::File,
            _ => GitEntryKind::Other,
        };
        Self { kind, id: sha, size }
    }
}
