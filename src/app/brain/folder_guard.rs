//! Notices that a confidential folder has vanished, before any of its notes is classified at a new path.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{BrainParts, indexer::NOTES_PER_READ, off_runtime};
use crate::{
    domain::note::{
        confidential_folders::{Displaced, Fingerprint, Listing, Membership, Vanished},
        path::{Folder, NotePath},
        policy::NotePolicy,
    },
    ports::{
        Unavailable,
        note_store::{NoteStore, Stored},
    },
};

#[derive(Default)]
pub struct FolderGuard {
    surveying: tokio::sync::Mutex<()>,
    last: Mutex<Survey>,
}

#[derive(Default)]
struct Survey {
    /// The keys of the paths that it saw, and of those written here since. `None` before the first.
    known: Option<HashSet<String>>,
    displaced: Arc<Displaced>,
    vanished: Vec<Vanished>,
}

impl FolderGuard {
    pub fn vanished(&self) -> Vec<Vanished> {
        self.last().vanished.clone()
    }

    /// What a tool wrote was not renamed there by an editor, so it calls for no survey.
    pub fn expect(&self, paths: &[NotePath]) {
        if let Some(known) = &mut self.last().known {
            known.extend(paths.iter().map(NotePath::key));
        }
    }

    fn knows<'a>(&self, mut paths: impl Iterator<Item = &'a NotePath>) -> bool {
        self.last()
            .known
            .as_ref()
            .is_some_and(|known| paths.all(|path| known.contains(&path.key())))
    }

    fn last(&self) -> MutexGuard<'_, Survey> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl BrainParts {
    /// The configured policy, and the notes that are displaced as of the last survey.
    pub fn policy(&self) -> NotePolicy {
        NotePolicy { displaced: self.guard.last().displaced.clone(), ..self.configured.clone() }
    }

    /// The only way to read notes that are to be classified: it returns a policy that covers them.
    pub async fn read(
        &self,
        paths: &[NotePath],
    ) -> Result<(Vec<Option<Stored>>, NotePolicy), Unavailable> {
        let mut stored = self.store.read(paths).await?;
        let found = || paths.iter().zip(&stored).filter_map(|(path, it)| it.as_ref().map(|_| path));
        if !self.configured.confidential_folders.is_empty() && !self.guard.knows(found()) {
            let _turn = self.guard.surveying.lock().await;
            if !self.guard.knows(found()) {
                self.take_survey().await?;
            }
            // One that has moved on again cannot be judged.
            for (path, note) in paths.iter().zip(&mut stored) {
                note.take_if(|_| !self.guard.knows([path].into_iter()));
            }
        }
        Ok((stored, self.policy()))
    }

    pub async fn survey(&self) -> Result<(), Unavailable> {
        if self.configured.confidential_folders.is_empty() {
            return Ok(());
        }
        let _turn = self.guard.surveying.lock().await;
        self.take_survey().await
    }

    /// Forgets the displaced notes of this folder, and says how many there were.
    pub async fn release(&self, folder: &Folder) -> Result<usize, Unavailable> {
        self.survey().await?;
        let members = self.archive.members(folder).await?.into_iter();
        let displaced = members.filter(|(_, member)| member.is_displaced());
        let changes: Vec<_> = displaced.map(|(path, _)| (path, None)).collect();
        let count = changes.len();
        self.archive.update_members(folder, changes).await.map(|()| count)
    }

    async fn take_survey(&self) -> Result<(), Unavailable> {
        let folders = &self.configured.confidential_folders;
        // Read before the listing, so that a note which another process adds is not taken for gone.
        let mut memberships = Vec::new();
        for folder in folders {
            let notes = self.archive.members(folder).await?;
            memberships.push(Membership { folder: folder.clone(), notes });
        }
        let listed = self.store.list().await?.into_iter();
        let listing = Arc::new(listed.map(|(path, stamp)| (path, stamp.0)).collect::<Listing>());
        let (mut displaced, mut vanished) = (Displaced::default(), Vec::new());
        for membership in memberships {
            let membership = self.follow(membership, &listing).await?;
            displaced.add(membership.displaced());
            vanished.extend(membership.vanished(&listing, folders));
        }
        let known = off_runtime(move || listing.keys().map(NotePath::key).collect()).await?;
        let mut last = self.guard.last();
        for new in
            vanished.iter().filter(|new| last.vanished.iter().all(|old| old.folder != new.folder))
        {
            tracing::warn!(tenant = %self.tenant, "{new}");
        }
        *last = Survey { known: Some(known), displaced: displaced.into(), vanished };
        Ok(())
    }

    async fn follow(
        &self,
        mut membership: Membership,
        listing: &Arc<Listing>,
    ) -> Result<Membership, Unavailable> {
        let before = membership.notes.clone();
        let emptied = membership.emptied(listing);
        let is_gone = match &emptied {
            Some(folder) => !self.store.has_empty_folder(folder).await?,
            None => false,
        };
        membership.note_departures(listing, emptied.is_some(), is_gone);
        let mut arrivals = HashSet::new();
        if membership.has_displaced() {
            // No note is indexed before a survey has seen it, so the index shows which paths are old.
            let indexed = self.index.stamps().await?;
            arrivals.extend(listing.keys().filter(|path| !indexed.contains_key(path)).cloned());
        }
        let shared = listing.clone();
        let choosing = move || (membership.to_read(&shared, &arrivals), membership, arrivals);
        let (wanted, mut membership, arrivals) = off_runtime(choosing).await?;
        let (read, listing) = (self.fingerprints(&wanted).await?, listing.clone());
        let membership = off_runtime(move || {
            membership.follow(&listing, &arrivals, read);
            membership
        })
        .await?;

        let paths: HashSet<_> = before.keys().chain(membership.notes.keys()).collect();
        let changed =
            paths.into_iter().filter(|path| before.get(path) != membership.notes.get(path));
        let changes: Vec<_> =
            changed.map(|path| (path.clone(), membership.notes.get(path).cloned())).collect();
        if !changes.is_empty() {
            self.archive.update_members(&membership.folder, changes).await?;
        }
        Ok(membership)
    }

    async fn fingerprints(
        &self,
        paths: &[NotePath],
    ) -> Result<BTreeMap<NotePath, Fingerprint>, Unavailable> {
        let mut all = BTreeMap::new();
        for paths in paths.chunks(NOTES_PER_READ) {
            let notes: Vec<_> = paths.iter().cloned().zip(self.store.read(paths).await?).collect();
            let print = |(path, stored): (_, Option<Stored>)| {
                stored.map(|it| (path, Fingerprint::new(it.stamp.0, &it.content)))
            };
            all.extend(
                off_runtime(move || Vec::from_iter(notes.into_iter().filter_map(print))).await?,
            );
        }
        Ok(all)
    }
}
