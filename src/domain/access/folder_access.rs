use serde::{Deserialize, Serialize};

use crate::domain::primitives::{Folder, NotePath};

/// The parts of the brain that a connection is kept to. An empty list sets no bound.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FolderAccess {
    pub read: Vec<Folder>,
    pub write: Vec<Folder>,
}

impl FolderAccess {
    pub fn may_read(&self, path: &NotePath) -> bool {
        admits(&self.read, path)
    }

    /// Where it may write but not read, it can only make new notes.
    pub fn may_write(&self, path: &NotePath) -> bool {
        admits(self.writable(), path)
    }

    /// With no write folders of its own, it writes where it reads.
    pub fn writable(&self) -> &[Folder] {
        if self.write.is_empty() { &self.read } else { &self.write }
    }
}

fn admits(folders: &[Folder], path: &NotePath) -> bool {
    folders.is_empty() || folders.iter().any(|folder| folder.contains(path))
}

pub const OUTSIDE_FOLDERS: &str =
    "that path is outside this connection's folders; ask the owner to widen them";
