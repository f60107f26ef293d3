use std::collections::HashMap;

use async_trait::async_trait;

use crate::domain::notes::search::{
    IndexToken, IndexedNoteId, NoteIndexFilter, Postings, SortKey, SortOrder,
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

    /// The paths of those of these notes that are still indexed, in the order given.
    async fn paths(&self, notes: &[IndexedNoteId]) -> Result<Vec<NotePath>>;
}

pub struct IndexEntry {
    pub path: NotePath,
    pub etag: String,
    pub modified: Time,
    pub tokens: Vec<IndexToken>,
}
