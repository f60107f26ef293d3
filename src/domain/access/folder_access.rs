use serde::{Deserialize, Serialize};

use crate::domain::primitives::{Folder, NotePath};

/// The parts of the brain that a connection is kept to. An empty list sets no bound.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FolderAccess {
    pub read: Vec<Folder>,
    pub write: Vec<Folder>,
    /// Those of its profile and of its person, which hold as well.
    #[serde(skip)]
    outer: Vec<FolderAccess>,
}

impl FolderAccess {
    pub fn new(read: Vec<Folder>, write: Vec<Folder>) -> Self {
        Self { read, write, outer: Vec::new() }
    }

    pub fn keep_within(&mut self, outer: &Self) {
        self.outer.push(outer.clone());
    }

    pub fn may_read(&self, path: &NotePath) -> bool {
        self.read_bounds().all(|folders| admits(folders, path))
    }

    /// Where it may write but not read, it can only make new notes.
    pub fn may_write(&self, path: &NotePath) -> bool {
        self.outer.iter().chain([self]).all(|access| admits(access.writable(), path))
    }

    /// It reads what lies in one folder of each of these.
    pub fn read_bounds(&self) -> impl Iterator<Item = &[Folder]> {
        let all = self.outer.iter().chain([self]).map(|access| access.read.as_slice());
        all.filter(|folders| !folders.is_empty() && !folders.iter().any(Folder::is_root))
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
