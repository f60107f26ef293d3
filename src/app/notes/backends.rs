use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use jiff::{ZonedDateTime, tz::TimeZone};
use tokio::sync::Notify;

use super::mount_checked_store::MountCheckedStore;
use super::vanished_folders::{ConfidentialFolderScan, VanishedFolderDetector, warning_of};
use crate::domain::access::Classification;
use crate::domain::notes::Note;
use crate::domain::notes::vault::VaultSettings;
use crate::domain::notes::{
    ConfidentialFolderState, CurrentNote, DisplacedNotes, NoteEtags, NoteFingerprint, NotePolicy,
};
use crate::domain::primitives::{DigestKey, Folder, NotePath, TenantName};
use crate::ports::external::Clock;
use crate::ports::notes::{
    Embedder, Etag, NoteArchive, NoteIndex, NoteStore, PdfReader, Reranker, StoredNote, VectorStore,
};
use crate::ports::store::LeaseProvider;
use crate::ports::{Result, Unavailable};
use crate::runtime::at_low_priority;

/// With `note_bytes`, this bounds the text that is in memory at once.
pub const NOTES_PER_READ: usize = 4;

pub struct BrainBackends {
    pub tenant: TenantName,
    /// Classify by [`Self::policy`], not by this.
    pub configured: NotePolicy,
    pub guard: VanishedFolderDetector,
    pub store: MountCheckedStore,
    pub index: Arc<dyn NoteIndex>,
    /// Wakes the one task that follows the index.
    pub index_changed: Notify,
    pub embedding: Option<EmbeddingBackends>,
    pub reranker: Option<Arc<dyn Reranker>>,
    pub pdf_reader: Arc<dyn PdfReader>,
    /// Where the owner's days begin.
    pub time_zone: TimeZone,
    pub leases: Arc<dyn LeaseProvider>,
    pub archive: Arc<dyn NoteArchive>,
    pub clock: Arc<dyn Clock>,
    pub key: DigestKey,
}

#[derive(Clone)]
pub struct EmbeddingBackends {
    pub embedder: Arc<dyn Embedder>,
    /// The highest that the embedder may be sent.
    pub clearance: Classification,
    pub vectors: Arc<dyn VectorStore>,
}

impl BrainBackends {
    /// Those that are there.
    pub async fn fetch_notes(&self, paths: &[NotePath]) -> Result<Vec<Note>> {
        Ok(self.fetch(paths).await?.into_iter().flatten().map(|(found, _)| found.note).collect())
    }

    /// The note at each path, classified by its bytes, whoever may see it.
    pub(super) async fn fetch(
        &self,
        paths: &[NotePath],
    ) -> Result<Vec<Option<(CurrentNote, Etag)>>> {
        self.fetch_as(paths, |note, etag| (note, etag)).await
    }

    /// What `convert` makes of each, off the async workers.
    pub(super) async fn fetch_as<T: Send + 'static>(
        &self,
        paths: &[NotePath],
        convert: impl Fn(CurrentNote, Etag) -> T + Send + 'static,
    ) -> Result<Vec<Option<T>>> {
        let (stored, policy) = self.read(paths).await?;
        let classify = move |(path, stored): (NotePath, Option<StoredNote>)| {
            let StoredNote { content, etag, modified } = stored?;
            Some(convert(CurrentNote { note: policy.classify(path, content), modified }, etag))
        };
        let paths = paths.to_vec();
        off_runtime(move || paths.into_iter().zip(stored).map(classify).collect()).await
    }

    pub(super) fn local_time(&self) -> ZonedDateTime {
        self.clock.now().timestamp().to_zoned_datetime(self.time_zone.clone())
    }

    pub(super) async fn settings(&self) -> Result<VaultSettings> {
        let files = self.store.read(&NotePath::of_settings()).await?.into_iter();
        Ok(VaultSettings::read(files.map(|file| Some(file?.content)).collect()))
    }
}

/// Parsing a large note takes long enough to stall every other request on its thread.
pub async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    // A panic's message may quote a note.
    let done = at_low_priority(work).await;
    done.map_err(|_| Unavailable::new("a note could not be processed"))
}

impl BrainBackends {
    /// The configured policy, and the notes that are displaced as of the last scan.
    pub fn policy(&self) -> NotePolicy {
        NotePolicy { displaced: self.guard.last().displaced.clone(), ..self.configured.clone() }
    }

    /// The only way to read notes that are to be classified: it returns a policy that covers them.
    pub async fn read(&self, paths: &[NotePath]) -> Result<(Vec<Option<StoredNote>>, NotePolicy)> {
        let mut stored = self.store.read(paths).await?;
        let found = || {
            paths
                .iter()
                .zip(&stored)
                .filter_map(|(path, it)| it.as_ref().map(|_| path))
                .filter(|path| path.is_note())
        };
        if !self.configured.confidential_folders.is_empty() && !self.guard.knows(found()) {
            let _slot = self.guard.scanning.lock().await;
            if !self.guard.knows(found()) {
                self.take_scan().await?;
            }
            // One that has moved on again cannot be judged.
            for (path, note) in paths.iter().zip(&mut stored) {
                note.take_if(|_| path.is_note() && !self.guard.knows([path].into_iter()));
            }
        }
        Ok((stored, self.policy()))
    }

    pub async fn scan_folders(&self) -> Result<()> {
        if self.configured.confidential_folders.is_empty() {
            return Ok(());
        }
        let _slot = self.guard.scanning.lock().await;
        self.take_scan().await
    }

    /// Forgets the displaced notes of this folder, and says how many there were.
    pub async fn release(&self, folder: &Folder) -> Result<usize> {
        self.scan_folders().await?;
        let members = self.archive.members(folder).await?.into_iter();
        let displaced = members.filter(|(_, member)| member.is_displaced());
        let changes: Vec<_> = displaced.map(|(path, _)| (path, None)).collect();
        let count = changes.len();
        self.archive.update_members(folder, changes).await.map(|()| count)
    }

    async fn take_scan(&self) -> Result<()> {
        let folders = &self.configured.confidential_folders;
        // Read before the listing, so that a note which another process adds is not taken for gone.
        let mut memberships = Vec::new();
        for folder in folders {
            let notes = self.archive.members(folder).await?;
            memberships.push(ConfidentialFolderState { folder: folder.clone(), notes });
        }
        let listed = self.store.list().await?.into_iter();
        let listing = Arc::new(listed.map(|(path, etag)| (path, etag.0)).collect::<NoteEtags>());
        let (mut displaced, mut vanished) = (DisplacedNotes::default(), Vec::new());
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
            tracing::warn!(tenant = %self.tenant, "{}", warning_of(new));
        }
        *last =
            ConfidentialFolderScan { known: Some(known), displaced: displaced.into(), vanished };
        Ok(())
    }

    async fn follow(
        &self,
        mut membership: ConfidentialFolderState,
        listing: &Arc<NoteEtags>,
    ) -> Result<ConfidentialFolderState> {
        let before = membership.notes.clone();
        let emptied = membership.emptied(listing);
        let is_gone = match &emptied {
            Some(folder) => !self.store.has_empty_folder(folder).await?,
            None => false,
        };
        membership.note_departures(listing, emptied.is_some(), is_gone);
        let mut arrivals = HashSet::new();
        if membership.has_displaced() {
            // No note is indexed before a scan has seen it, so the index shows which paths are old.
            let indexed = self.index.etags().await?;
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
    ) -> Result<BTreeMap<NotePath, NoteFingerprint>> {
        let mut all = BTreeMap::new();
        for paths in paths.chunks(NOTES_PER_READ) {
            let notes: Vec<_> = paths.iter().cloned().zip(self.store.read(paths).await?).collect();
            let print = |(path, stored): (_, Option<StoredNote>)| {
                stored.map(|it| (path, NoteFingerprint::new(it.etag.0, &it.content)))
            };
            all.extend(
                off_runtime(move || Vec::from_iter(notes.into_iter().filter_map(print))).await?,
            );
        }
        Ok(all)
    }
}
