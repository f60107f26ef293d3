//! Keeps the index in step with the store. Every entry is made from a fresh read and carries that
//! read's stamp, so indexers that race can at worst leave an entry that the next pass sees is stale.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    mem,
    panic::catch_unwind,
    slice,
    sync::Arc,
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use tokio::{
    sync::{Mutex, OnceCell, SetOnce},
    time::{Instant, timeout},
};

use super::{BrainParts, off_runtime};
use crate::{
    domain::{
        classification::Classification,
        digest::Digest,
        json::to_text,
        note::{
            path::NotePath,
            policy::NotePolicy,
            token::{INDEX_FORMAT, tokens_of},
        },
    },
    ports::{
        Unavailable,
        note_index::IndexEntry,
        note_store::{Changed, NoteStore, Stamp, Stored},
    },
};

/// With `note_bytes`, this bounds the text that is in memory at once.
pub const NOTES_PER_READ: usize = 4;
const NOTES_PER_UPDATE: usize = 256;
const TOKENS_PER_UPDATE: usize = 50_000;
const FIRST_QUERY_PATIENCE: Duration = Duration::from_secs(5);
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter()
    .without_max_times();

const FULL_PASS_EVERY: Duration = Duration::from_secs(900);

#[derive(Clone, Copy)]
struct Pass {
    listing: u64,
    at: Instant,
}

type Stamps = HashMap<NotePath, String>;

pub struct Indexer {
    parts: Arc<BrainParts>,
    /// Stands for all that an entry depends on besides the note itself.
    edition: String,
    /// What was indexed for the writer, and the store has yet to report. Each full pass empties it.
    written: Mutex<Stamps>,
    caught_up: SetOnce<()>,
    first_wait: OnceCell<()>,
}

impl Indexer {
    pub fn new(parts: Arc<BrainParts>) -> Self {
        let edition = Digest::of(to_text(&(INDEX_FORMAT, &parts.configured))).short(6);
        Self {
            parts,
            edition,
            written: Mutex::default(),
            caught_up: SetOnce::new(),
            first_wait: OnceCell::new(),
        }
    }

    pub async fn follow(&self) {
        let (mut changed, mut last_pass) = (Changed::Anything, None);
        loop {
            let applied = (|| self.apply_if_news(&changed, last_pass)).retry(BACK_OFF).notify(|cause, _| {
                tracing::warn!(tenant = %self.parts.tenant, %cause, "indexing will be tried again");
            });
            if let Ok(pass) = applied.await {
                last_pass = pass;
                self.caught_up.set(()).ok();
            }
            changed = self.parts.store.changed().await;
        }
    }

    /// A scan that finds the notes as the last full pass did asks nothing of the database, so that
    /// an idle tenant costs it next to nothing.
    async fn apply_if_news(
        &self,
        changed: &Changed,
        last: Option<Pass>,
    ) -> Result<Option<Pass>, Unavailable> {
        if *changed != Changed::Anything {
            return self.apply(changed).await.map(|()| None);
        }
        let listed = self.parts.store.list().await?;
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let hashes = listed.iter().map(|(path, stamp)| hasher.hash_one((path, &stamp.0)));
        let listing = hashes.fold(0, u64::wrapping_add);
        // `brain release` changes the database alone.
        let is_settled = self.parts.guard.vanished().is_empty();
        if last.is_some_and(|last| {
            is_settled && last.listing == listing && last.at.elapsed() < FULL_PASS_EVERY
        }) {
            return Ok(last);
        }
        self.apply(changed).await.map(|()| Some(Pass { listing, at: Instant::now() }))
    }

    /// Whether the first pass is done. The first to ask wait for it a little, and later ones do not.
    pub async fn caught_up(&self) -> bool {
        let wait = || async {
            timeout(FIRST_QUERY_PATIENCE, self.caught_up.wait()).await.ok();
        };
        self.first_wait.get_or_init(wait).await;
        self.caught_up.initialized()
    }

    /// Indexes notes that were just written, without waiting for the store to report them.
    pub async fn add_written(&self, paths: &[NotePath]) -> Result<(), Unavailable> {
        self.parts.guard.expect(paths);
        // Held throughout, so that a report that comes meanwhile waits to learn what was done.
        let mut written = self.written.lock().await;
        written.extend(self.refresh(paths, &Stamps::new()).await?);
        Ok(())
    }

    /// Trusts no stamp. Returns the number of notes.
    pub async fn rebuild(&self) -> Result<usize, Unavailable> {
        let mut paths: Vec<_> = self.parts.index.stamps().await?.into_keys().collect();
        paths.extend(self.parts.store.list().await?.into_iter().map(|(path, _)| path));
        paths.sort_unstable();
        paths.dedup();
        Ok(self.refresh(&paths, &Stamps::new()).await?.len())
    }

    async fn apply(&self, changed: &Changed) -> Result<(), Unavailable> {
        let policy = self.parts.policy();
        let is_confidential = |path| policy.floor(path) == Classification::Confidential;
        if !matches!(changed, Changed::Notes(paths) if !paths.iter().any(is_confidential)) {
            self.parts.survey().await?;
        }
        let (paths, done) = match changed {
            Changed::Notes(paths) => {
                let mut written = self.written.lock().await;
                (paths, paths.iter().filter_map(|path| written.remove_entry(path)).collect())
            }
            Changed::Anything => (&self.stale().await?, mem::take(&mut *self.written.lock().await)),
        };
        self.refresh(paths, &done).await.map(drop)
    }

    /// Makes the index say of these paths what the store says now, passing over any note that
    /// still has its stamp in `done`. Returns the stamps of the others.
    async fn refresh(&self, paths: &[NotePath], done: &Stamps) -> Result<Stamps, Unavailable> {
        let (mut batch, mut stamps) = (Batch::default(), Stamps::new());
        let mut chunks = paths.chunks(NOTES_PER_READ).peekable();
        while let Some(paths) = chunks.next() {
            batch = self.read(batch, paths, done).await?;
            if batch.is_full() || chunks.peek().is_none() {
                stamps.extend(batch.put.iter().map(|put| (put.path.clone(), put.stamp.clone())));
                self.update(mem::take(&mut batch)).await?;
            }
        }
        Ok(stamps)
    }

    /// The paths on which the index and the store disagree.
    async fn stale(&self) -> Result<Vec<NotePath>, Unavailable> {
        let (mut indexed, policy) = (self.parts.index.stamps().await?, self.parts.policy());
        let (stored, edition) = (self.parts.store.list().await?, self.edition.clone());
        off_runtime(move || {
            let differing = stored.into_iter().filter(|(path, stamp)| {
                indexed.remove(path) != Some(index_stamp(&edition, &policy, path, stamp))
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
    async fn update(&self, Batch { put, gone }: Batch) -> Result<(), Unavailable> {
        let index = &self.parts.index;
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
                tracing::warn!(tenant = %self.parts.tenant, %cause, "the index refused a note");
            }
        }
        Ok(())
    }

    async fn update_one(&self, path: &NotePath) -> Result<(), Unavailable> {
        let Batch { put, gone } =
            self.read(Batch::default(), slice::from_ref(path), &Stamps::new()).await?;
        self.parts.index.update(put, gone).await
    }

    async fn read(
        &self,
        batch: Batch,
        paths: &[NotePath],
        done: &Stamps,
    ) -> Result<Batch, Unavailable> {
        let ((stored, policy), edition) = (self.parts.read(paths).await?, self.edition.clone());
        let is_done = |(path, stored): &(NotePath, Option<Stored>)| {
            let known = done.get(path).zip(stored.as_ref());
            known.is_some_and(|(stamp, note)| {
                *stamp == index_stamp(&edition, &policy, path, &note.stamp)
            })
        };
        let notes = paths.iter().cloned().zip(stored).filter(|note| !is_done(note)).collect();
        off_runtime(move || batch.with(notes, &policy, &edition)).await
    }
}

#[derive(Default)]
struct Batch {
    put: Vec<IndexEntry>,
    gone: Vec<NotePath>,
}

impl Batch {
    fn with(
        mut self,
        notes: Vec<(NotePath, Option<Stored>)>,
        policy: &NotePolicy,
        edition: &str,
    ) -> Self {
        for (path, stored) in notes {
            let Some(Stored { content, stamp, modified }) = stored else {
                self.gone.push(path);
                continue;
            };
            // A note that breaks a parser is indexed with no tokens, and so is never suggested.
            let tokens = catch_unwind(|| tokens_of(&policy.classify(path.clone(), content)));
            let (tokens, stamp) =
                (tokens.unwrap_or_default(), index_stamp(edition, policy, &path, &stamp));
            self.put.push(IndexEntry { path, stamp, modified, tokens });
        }
        self
    }

    fn is_full(&self) -> bool {
        self.put.len() + self.gone.len() >= NOTES_PER_UPDATE
            || self.put.iter().map(|entry| entry.tokens.len()).sum::<usize>() >= TOKENS_PER_UPDATE
    }
}

fn index_stamp(
    edition: &str,
    policy: &NotePolicy,
    path: &NotePath,
    Stamp(stamp): &Stamp,
) -> String {
    let displaced = if policy.displaced.contains(path) { ":displaced" } else { "" };
    format!("{edition}:{stamp}{displaced}")
}
