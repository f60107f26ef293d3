//! Notices that a confidential folder has vanished, before any of its notes is classified at a new path.

use std::{collections::HashSet, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use crate::domain::notes::{DisplacedNotes, VanishedFolder};
use crate::domain::primitives::NotePath;

#[derive(Default)]
pub struct VanishedFolderDetector {
    pub(super) scanning: tokio::sync::Mutex<()>,
    last: Mutex<ConfidentialFolderScan>,
}

#[derive(Default)]
pub struct ConfidentialFolderScan {
    /// The keys of the paths that it saw, and of those written here since. `None` before the first.
    pub(super) known: Option<HashSet<String>>,
    pub(super) displaced: Arc<DisplacedNotes>,
    pub(super) vanished: Vec<VanishedFolder>,
}

impl VanishedFolderDetector {
    pub fn vanished(&self) -> Vec<VanishedFolder> {
        self.last().vanished.clone()
    }

    /// What a tool wrote was not renamed there by an editor, so it calls for no scan.
    pub fn expect(&self, paths: &[NotePath]) {
        if let Some(known) = &mut self.last().known {
            known.extend(paths.iter().map(NotePath::key));
        }
    }

    pub(super) fn knows<'a>(&self, mut paths: impl Iterator<Item = &'a NotePath>) -> bool {
        self.last()
            .known
            .as_ref()
            .is_some_and(|known| paths.all(|path| known.contains(&path.key())))
    }

    pub(super) fn last(&self) -> MutexGuard<'_, ConfidentialFolderScan> {
        self.last.lock()
    }
}

/// It names only the configured folder, so it may be logged.
pub fn warning_of(VanishedFolder { folder, found }: &VanishedFolder) -> String {
    format!(
        "the confidential folder `{folder}` has vanished, so its notes stay confidential \
         wherever they turn up ({} so far). To settle it, rename the folder back, or put its \
         new name in `confidential_folders` and reload. To let the notes go, run \
         `doorward brain release '{folder}'`",
        found.len()
    )
}
