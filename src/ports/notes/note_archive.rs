use std::collections::BTreeMap;

use async_trait::async_trait;

use crate::domain::access::Classification;
use crate::domain::notes::{
    ChangeNumber, ChangeSelection, ConfidentialFolderNote, IdempotencyRecord, LoggedChange,
    NoteHistory, NoteMove, StoreLocation,
};
use crate::domain::primitives::{ConnectionId, Digest, Folder, NotePath, Time, UndoId};
use crate::ports::unavailable::Result;

/// What is remembered of the writes to one tenant's notes. Unlike the index, it cannot be rebuilt.
/// Only the holder of the lease on the notes updates it.
#[async_trait]
pub trait NoteArchive: Send + Sync {
    /// The histories of these paths, and of every path with the same [`NotePath::key`].
    async fn histories(&self, paths: &[NotePath]) -> Result<Vec<(NotePath, NoteHistory)>>;

    /// The text of a replaced revision, byte for byte.
    async fn text(&self, id: &Digest) -> Result<Option<String>>;

    /// Those of these revisions that were written under the mark `untrusted`, at any path.
    async fn untrusted(&self, revisions: &[Digest]) -> Result<Vec<Digest>>;

    /// What an idempotency key led to, unless that has expired.
    async fn first_result(&self, key: &Digest, now: Time) -> Result<Option<IdempotencyRecord>>;

    /// Oldest first.
    async fn changes(
        &self,
        selection: ChangeSelection,
    ) -> Result<Vec<(ChangeNumber, LoggedChange)>>;

    /// Those at any spelling of this path, whoever made them.
    async fn changes_at(&self, path: &NotePath) -> Result<Vec<(ChangeNumber, LoggedChange)>>;

    /// The text that a change removed, unless the change has left the log.
    async fn removed_by(&self, change: ChangeNumber) -> Result<Option<String>>;

    /// The latest undos of a connection's changes, newest first.
    async fn undos(&self, connection: ConnectionId) -> Result<Vec<(UndoId, Time)>>;

    /// Every path that has a history, whether or not a note is there now.
    async fn paths(&self) -> Result<Vec<NotePath>>;

    /// Oldest first. They do not expire, but go with a purge.
    async fn moves(&self) -> Result<Vec<NoteMove>>;

    /// The floors that updates have set for any of these ends of attachments' paths.
    async fn attachment_floors(&self, endings: &[String]) -> Result<Vec<(String, Classification)>>;

    /// Makes all of the update durable, or none of it. It may drop results and changes that have expired.
    async fn update(&self, update: ArchiveUpdate, now: Time) -> Result<()>;

    /// Where the store with these settings was last found.
    async fn location(&self, configured: &Digest) -> Result<Option<StoreLocation>>;

    /// It needs no lease.
    async fn set_location(&self, configured: &Digest, location: &StoreLocation) -> Result<()>;

    /// What is remembered of a confidential folder, in any spelling of its name.
    async fn members(&self, folder: &Folder) -> Result<BTreeMap<NotePath, ConfidentialFolderNote>>;

    /// Durably stores all of these or none; `None` forgets one. It needs no lease.
    async fn update_members(
        &self,
        folder: &Folder,
        changes: Vec<(NotePath, Option<ConfidentialFolderNote>)>,
    ) -> Result<()>;
}

#[derive(Default)]
pub struct ArchiveUpdate {
    /// An empty history removes the one that was there.
    pub histories: Vec<(NotePath, NoteHistory)>,
    pub texts: Vec<(Digest, String)>,
    pub dropped_texts: Vec<Digest>,
    pub untrusted: Vec<Digest>,
    /// `None` frees the key.
    pub results: Vec<(Digest, Option<IdempotencyRecord>)>,
    /// Added to the log in this order, each with the text that it removed.
    pub changes: Vec<(LoggedChange, String)>,
    /// Names those changes, for `retracted`.
    pub batch: Digest,
    pub retracted: Option<Digest>,
    /// If it is set, all that this update drops must be gone from the database's own files too.
    pub purged: Option<Vec<ChangeNumber>>,
    pub attachment_floors: Vec<(String, Classification)>,
}

impl ArchiveUpdate {
    pub fn is_empty(&self) -> bool {
        let Self { histories, texts, dropped_texts, untrusted, results, changes, .. } = self;
        let rows = histories.len() + texts.len() + dropped_texts.len() + untrusted.len();
        rows + results.len() + changes.len() + self.attachment_floors.len() == 0
            && self.retracted.is_none()
            && self.purged.is_none()
    }
}
