//! Keeps the index in step with the store. Every entry is made from a fresh read and carries that
//! read's etag, so indexers that race can at worst leave an entry that the next pass sees is stale.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    mem,
    panic::catch_unwind,
    slice,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use tokio::{
    sync::{Mutex, OnceCell, SetOnce},
    time::{Instant, timeout},
};

use super::backends::{BrainBackends, NOTES_PER_READ, off_runtime};
use crate::domain::access::Classification;
use crate::domain::notes::NotePolicy;
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::search::{INDEX_FORMAT, IndexToken, StoredSummary, tokens_of};
use crate::domain::primitives::{Digest, NotePath, to_text};
use crate::ports::Result;
use crate::ports::notes::{ChangedNotes, Etag, IndexEntry, NoteStore, StoredNote};

const NOTES_PER_UPDATE: usize = 256;
const TOKENS_PER_UPDATE: usize = 50_000;
const FIRST_QUERY_TIMEOUT: Duration = Duration::from_secs(5);
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter()
    .without_max_times();

const MAX_LAGGING: usize = 500;
const FULL_PASS_EVERY: Duration = Duration::from_secs(900);

#[derive(Clone, Copy)]
struct NoteStoreScan {
    listing: u64,
    at: Instant,
}

type IndexedEtags = HashMap<NotePath, String>;

pub struct Indexer {
    backends: Arc<BrainBackends>,
    /// Stands for all that an entry depends on besides the note itself.
    format_digest: String,
    /// What was indexed for the writer, and the store has yet to report. Each full pass empties it.
    written: Mutex<IndexedEtags>,
    /// The index once refused a note, which no report of the store accounts for.
    has_gaps: AtomicBool,
    caught_up: SetOnce<()>,
    first_wait: OnceCell<()>,
}

impl Indexer {
    pub fn new(backends: Arc<BrainBackends>) -> Self {
        let format_digest = Digest::of(to_text(&(INDEX_FORMAT, &backends.configured))).short(6);
        Self {
            backends,
            format_digest,
            written: Mutex::default(),
            has_gaps: AtomicBool::new(false),
            caught_up: SetOnce::new(),
            first_wait: OnceCell::new(),
        }
    }

    pub async fn follow(&self) {
        let (mut changed, mut last_scan) = (ChangedNotes::Anything, None);
        loop {
            let applied = (|| self.apply_if_news(&changed, last_scan)).retry(BACK_OFF).notify(|cause, _| {
                tracing::warn!(tenant = %self.backends.tenant, %cause, "indexing will be tried again");
            });
            if let Ok(scan) = applied.await {
                last_scan = scan;
                if self.caught_up.set(()).is_ok() {
                    self.backends.index_changed.notify_one();
                }
            }
            changed = self.backends.store.changed().await;
        }
    }

    /// A scan that finds the notes as the last full pass did asks nothing of the database, so that
    /// an idle tenant costs it next to nothing.
    async fn apply_if_news(
        &self,
        changed: &ChangedNotes,
        last: Option<NoteStoreScan>,
    ) -> Result<Option<NoteStoreScan>> {
        if *changed != ChangedNotes::Anything {
            return self.apply(changed).await.map(|()| None);
        }
        let listed = self.backends.store.list().await?;
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let hashes = listed.iter().map(|(path, etag)| hasher.hash_one((path, &etag.0)));
        let listing = hashes.fold(0, u64::wrapping_add);
        // `brain release` changes the database alone.
        let is_settled = self.backends.guard.vanished().is_empty();
        if last.is_some_and(|last| {
            is_settled && last.listing == listing && last.at.elapsed() < FULL_PASS_EVERY
        }) {
            return Ok(last);
        }
        self.apply(changed).await.map(|()| Some(NoteStoreScan { listing, at: Instant::now() }))
    }

    /// Whether the first pass is done. The first to ask wait for it a little, and later ones do not.
    pub async fn caught_up(&self) -> bool {
        let wait = || async {
            timeout(FIRST_QUERY_TIMEOUT, self.caught_up.wait()).await.ok();
        };
        self.first_wait.get_or_init(wait).await;
        self.has_caught_up()
    }

    pub fn has_caught_up(&self) -> bool {
        self.caught_up.initialized()
    }

    /// The notes that the index is wrong about just now, unless they are too many to read for one call.
    pub async fn lagging(&self) -> Result<Option<Vec<NotePath>>> {
        if !self.has_gaps.load(Relaxed) && self.backends.store.is_quiet().await? {
            return Ok(Some(Vec::new()));
        }
        Ok(Some(self.stale().await?).filter(|stale| stale.len() <= MAX_LAGGING))
    }

    /// Indexes notes that were just written, without waiting for the store to report them.
    pub async fn add_written(&self, paths: &[NotePath]) -> Result<()> {
        self.backends.guard.expect(paths);
        // Held throughout, so that a report that comes meanwhile waits to learn what was done.
        let mut written = self.written.lock().await;
        written.extend(self.refresh(paths, &IndexedEtags::new()).await?);
        Ok(())
    }

    /// Trusts no etag. Returns the number of notes.
    pub async fn rebuild(&self) -> Result<usize> {
        let mut paths: Vec<_> = self.backends.index.etags().await?.into_keys().collect();
        paths.extend(self.backends.store.list().await?.into_iter().map(|(path, _)| path));
        paths.sort_unstable();
        paths.dedup();
        Ok(self.refresh(&paths, &IndexedEtags::new()).await?.len())
    }

    async fn apply(&self, changed: &ChangedNotes) -> Result<()> {
        let policy = self.backends.policy();
        let is_confidential = |path| policy.floor(path) == Classification::Confidential;
        if !matches!(changed, ChangedNotes::Notes(paths) if !paths.iter().any(is_confidential)) {
            self.backends.scan_folders().await?;
        }
        let (paths, done) = match changed {
            ChangedNotes::Notes(paths) => {
                let mut written = self.written.lock().await;
                (paths, paths.iter().filter_map(|path| written.remove_entry(path)).collect())
            }
            ChangedNotes::Anything => {
                (&self.stale().await?, mem::take(&mut *self.written.lock().await))
            }
        };
        self.refresh(paths, &done).await.map(drop)
    }

    /// Makes the index say of these paths what the store says now, passing over any note that
    /// still has its etag in `done`. Returns the etags of the others.
    async fn refresh(&self, paths: &[NotePath], done: &IndexedEtags) -> Result<IndexedEtags> {
        let (mut batch, mut etags) = (IndexBatch::default(), IndexedEtags::new());
        let mut chunks = paths.chunks(NOTES_PER_READ).peekable();
        while let Some(paths) = chunks.next() {
            batch = self.read(batch, paths, done).await?;
            if batch.is_full() || chunks.peek().is_none() {
                etags.extend(batch.put.iter().map(|put| (put.path.clone(), put.etag.clone())));
                self.update(mem::take(&mut batch)).await?;
                self.backends.index_changed.notify_one();
            }
        }
        Ok(etags)
    }

    /// The paths on which the index and the store disagree.
    async fn stale(&self) -> Result<Vec<NotePath>> {
        let (mut indexed, policy) = (self.backends.index.etags().await?, self.backends.policy());
        let (stored, format_digest) =
            (self.backends.store.list().await?, self.format_digest.clone());
        off_runtime(move || {
            let differing = stored.into_iter().filter(|(path, etag)| {
                indexed.remove(path) != Some(index_etag(&format_digest, &policy, path, etag))
            });
            let mut stale: Vec<_> = differing.map(|(path, _)| path).collect();
            stale.extend(indexed.into_keys());
            stale.sort_unstable();
            stale
        })
        .await
    }

    /// If the index refuses a batch but still takes other updates, one of the notes may be the
    /// cause. They are then put one by one, and any that is refused waits for the next pass.
    async fn update(&self, IndexBatch { put, gone }: IndexBatch) -> Result<()> {
        let index = &self.backends.index;
        let paths: Vec<_> = put.iter().map(|entry| entry.path.clone()).collect();
        if put.is_empty() && gone.is_empty() || index.update(put, gone.clone()).await.is_ok() {
            return Ok(());
        }
        index.update(Vec::new(), gone).await?;
        for path in paths {
            if self.update_one(&path).await.is_ok() {
                continue;
            }
            index.update(Vec::new(), vec![path.clone()]).await?;
            // The index may only just have come back.
            if let Err(cause) = self.update_one(&path).await {
                self.has_gaps.store(true, Relaxed);
                tracing::warn!(tenant = %self.backends.tenant, %cause, "the index refused a note");
            }
        }
        Ok(())
    }

    async fn update_one(&self, path: &NotePath) -> Result<()> {
        let IndexBatch { put, gone } =
            self.read(IndexBatch::default(), slice::from_ref(path), &IndexedEtags::new()).await?;
        self.backends.index.update(put, gone).await
    }

    async fn read(
        &self,
        batch: IndexBatch,
        paths: &[NotePath],
        done: &IndexedEtags,
    ) -> Result<IndexBatch> {
        let ((stored, policy), format_digest) =
            (self.backends.read(paths).await?, self.format_digest.clone());
        let is_done = |(path, stored): &(NotePath, Option<StoredNote>)| {
            let known = done.get(path).zip(stored.as_ref());
            known.is_some_and(|(etag, note)| {
                *etag == index_etag(&format_digest, &policy, path, &note.etag)
            })
        };
        let notes = paths.iter().cloned().zip(stored).filter(|note| !is_done(note)).collect();
        off_runtime(move || batch.with(notes, &policy, &format_digest)).await
    }
}

#[derive(Default)]
struct IndexBatch {
    put: Vec<IndexEntry>,
    gone: Vec<NotePath>,
}

impl IndexBatch {
    fn with(
        mut self,
        notes: Vec<(NotePath, Option<StoredNote>)>,
        policy: &NotePolicy,
        format_digest: &str,
    ) -> Self {
        for (path, stored) in notes {
            let Some(StoredNote { content, etag, modified }) = stored else {
                self.gone.push(path);
                continue;
            };
            // A note that breaks a parser is indexed as no more than unreadable, and so is never suggested.
            let parts = catch_unwind(|| {
                let note = policy.classify(path.clone(), content);
                let parsed = ParsedNote::new(&path, note.text().unwrap_or_default());
                (
                    tokens_of(&note, &parsed),
                    parsed.embeddable(note.classification).map(|(digest, _)| digest).collect(),
                    StoredSummary::of(&note, &parsed),
                )
            });
            let broken = |_| (vec![IndexToken::unreadable()], Vec::new(), StoredSummary::default());
            let ((tokens, passages, summary), etag) =
                (parts.unwrap_or_else(broken), index_etag(format_digest, policy, &path, &etag));
            self.put.push(IndexEntry { path, etag, modified, tokens, passages, summary });
        }
        self
    }

    fn is_full(&self) -> bool {
        self.put.len() + self.gone.len() >= NOTES_PER_UPDATE
            || self.put.iter().map(|entry| entry.tokens.len()).sum::<usize>() >= TOKENS_PER_UPDATE
    }
}

fn index_etag(
    format_digest: &str,
    policy: &NotePolicy,
    path: &NotePath,
    Etag(etag): &Etag,
) -> String {
    let displaced = if policy.displaced.contains(path) { ":displaced" } else { "" };
    format!("{format_digest}:{etag}{displaced}")
}
