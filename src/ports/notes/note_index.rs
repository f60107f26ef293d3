use std::collections::HashMap;

use async_trait::async_trait;

use crate::domain::notes::search::{
    IndexToken, IndexedNoteId, NoteIndexFilter, NoteSummary, PassageDigest, Postings, SortKey,
    SortOrder, StoredSummary,
};
use crate::domain::primitives::{NotePath, Time};
use crate::ports::unavailable::Result;

/// One tenant's search index. It is derived from the notes and may lag behind them, so it only
/// suggests which notes to read: it never decides what a caller is shown.
#[async_trait]
pub trait NoteIndex: Send + Sync {
    /// Every indexed note, with the etag that it was indexed under.
    async fn etags(&self) -> Result<HashMap<NotePath, String>>;

    /// Replaces the entries in `put` and drops those in `gone`, as one step.
    async fn update(&self, put: Vec<IndexEntry>, gone: Vec<NotePath>) -> Result<()>;

    /// The notes that have each token.
    async fn postings(&self, tokens: Vec<IndexToken>) -> Result<Postings>;

    /// The first `limit` notes of the selection whose place comes after `after`, in order.
    async fn list(
        &self,
        selection: &NoteIndexFilter,
        sort: SortOrder,
        after: Option<&SortKey>,
        limit: u32,
    ) -> Result<Vec<SortKey>>;

    /// The notes that have a token which starts with any of these, in ascending order.
    async fn having_prefix(&self, prefixes: Vec<IndexToken>) -> Result<Vec<IndexedNoteId>>;

    /// Those of these notes that are still indexed, with their paths, in the order given.
    async fn paths(&self, notes: &[IndexedNoteId]) -> Result<Vec<(IndexedNoteId, NotePath)>>;

    /// The first `limit` notes with a later number than `after`, in order. No note appears later with an
    /// earlier number.
    async fn passages(
        &self,
        after: IndexedNoteId,
        limit: u32,
    ) -> Result<Vec<(IndexedNoteId, Vec<PassageDigest>)>>;

    /// The same for their summaries.
    async fn summaries(
        &self,
        after: IndexedNoteId,
        limit: u32,
    ) -> Result<Vec<(IndexedNoteId, NoteSummary)>>;
}

pub struct IndexEntry {
    pub path: NotePath,
    pub etag: String,
    pub modified: Time,
    pub tokens: Vec<IndexToken>,
    pub passages: Vec<PassageDigest>,
    pub summary: StoredSummary,
}
