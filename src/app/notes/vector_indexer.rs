//! Keeps the vectors in step with the index. It follows behind, so no write waits for it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::RwLock;
use tokio::{sync::Mutex, time::Instant};

use super::backends::{BrainBackends, EmbeddingBackends, NOTES_PER_READ, off_runtime};
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::search::{
    IndexedNoteId, NoteIndexFilter, PassageDigest, VectorTable, may_embed,
};
use crate::ports::Result;

const NOTES_PER_LOAD: u32 = 256;
const PASSAGES_PER_LOAD: usize = 4096;
const PASSAGES_PER_REQUEST: usize = 32;
/// Each edit gives its note a new number, and leaves the old one's vectors in memory until then.
const FORGET_EVERY: Duration = Duration::from_secs(10);

pub struct VectorIndexer {
    pub own: EmbeddingBackends,
    pub table: RwLock<VectorTable>,
    backends: Arc<BrainBackends>,
    loading: Mutex<()>,
}

impl VectorIndexer {
    pub fn new(backends: &Arc<BrainBackends>) -> Option<Arc<Self>> {
        let own = backends.embedding.clone()?;
        Some(Arc::new(Self {
            own,
            table: RwLock::default(),
            backends: backends.clone(),
            loading: Mutex::new(()),
        }))
    }

    /// Takes in the notes that were indexed since, by any replica, with the vectors that are stored for them.
    pub async fn load(&self) -> Result<()> {
        let _alone = self.loading.lock().await;
        loop {
            let latest = self.table.read().latest;
            let notes = self.backends.index.passages(latest, NOTES_PER_LOAD).await?;
            let mut stored = HashMap::new();
            for digests in Vec::from_iter(notes.iter().flat_map(|(_, all)| all).copied())
                .chunks(PASSAGES_PER_LOAD)
            {
                stored.extend(self.own.vectors.get(digests).await?);
            }
            self.table.write().add(&notes, &stored);
            if notes.len() < NOTES_PER_LOAD as usize {
                return Ok(());
            }
        }
    }

    /// Embeds until no note waits. After each step, `progress` is told how many still do.
    pub async fn catch_up(&self, progress: impl Fn(usize)) -> Result<()> {
        self.own.embedder.prepare().await?;
        let mut forgot_at = Instant::now();
        loop {
            self.load().await?;
            if forgot_at.elapsed() > FORGET_EVERY {
                self.forget_replaced().await?;
                forgot_at = Instant::now();
            }
            let next = Vec::from_iter(self.table.read().waiting().take(PASSAGES_PER_REQUEST));
            if next.is_empty() {
                return Ok(());
            }
            self.embed(next).await?;
            progress(self.table.read().waiting().len());
        }
    }

    pub async fn forget_replaced(&self) -> Result<()> {
        let (all, latest) = (NoteIndexFilter::all(), self.table.read().latest);
        let indexed = all.members(&self.backends.index.postings(all.tokens()).await?);
        self.table.write().keep_only(&indexed, latest);
        Ok(())
    }

    /// For when the index is whole, or it would drop the vectors of notes that are yet to be indexed.
    pub async fn drop_unused(&self) -> Result<()> {
        self.forget_replaced().await?;
        self.load().await?;
        let used = self.table.read().digests();
        self.own.vectors.keep_only(&used).await
    }

    async fn embed(&self, notes: Vec<IndexedNoteId>) -> Result<()> {
        let lacking =
            Vec::from_iter(notes.iter().flat_map(|note| self.table.read().lacking(*note)));
        // Another replica may have made them meanwhile.
        let mut vectors = self.own.vectors.get(&lacking).await?;
        let mut texts = self.texts(&notes).await?;
        let wanted = lacking.into_iter().filter(|digest| !vectors.contains_key(digest));
        let wanted = Vec::from_iter(wanted.filter_map(|digest| texts.remove_entry(&digest)));
        for batch in wanted.chunks(PASSAGES_PER_REQUEST) {
            let (digests, texts): (Vec<_>, Vec<_>) = batch.iter().cloned().unzip();
            let made = digests.into_iter().zip(self.own.embedder.embed_passages(texts).await?);
            let made = Vec::from_iter(made.filter_map(|(digest, vector)| Some((digest, vector?))));
            if made.len() < batch.len() {
                tracing::warn!(tenant = %self.backends.tenant, "the embedder refused a passage, which is found by its words alone");
            }
            self.own.vectors.put(&made).await?;
            vectors.extend(made);
        }
        let mut table = self.table.write();
        notes.into_iter().for_each(|note| table.complete(note, &vectors));
        Ok(())
    }

    /// The index may lag, so what the embedder may be sent is decided on the bytes that are read here.
    async fn texts(&self, notes: &[IndexedNoteId]) -> Result<HashMap<PassageDigest, String>> {
        let paths = Vec::from_iter(
            self.backends.index.paths(notes).await?.into_iter().map(|(_, path)| path),
        );
        let (mut texts, clearance) = (HashMap::new(), self.own.clearance);
        for paths in paths.chunks(NOTES_PER_READ) {
            let (notes, secrets) =
                (self.backends.fetch_notes(paths).await?, self.backends.configured.secrets.clone());
            let cut = notes.into_iter().flat_map(move |note| {
                let parsed = ParsedNote::new(&note.path, note.text().unwrap_or_default());
                let mut passages = Vec::from_iter(parsed.embeddable(note.classification));
                passages.retain(|(_, text)| {
                    may_embed(clearance, (text, note.classification), secrets.as_deref())
                });
                passages
            });
            texts.extend(off_runtime(move || Vec::from_iter(cut)).await?);
        }
        Ok(texts)
    }
}
