use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;

use crate::domain::access::Classification;
use crate::domain::identity::Human;
use crate::domain::notes::{ChangeNumber, ChangeSelection, ChangeSet, ChangedFile, NoteMove};
use crate::domain::primitives::{ConnectionId, Digest, Invalid, NotePath, Time, UndoId};
use crate::ports::store::{CommitError, Journal};
use crate::ports::unavailable::Result;

/// What agents changed in the notes, for their owner. It shows every note, so no agent may reach it.
#[async_trait]
pub trait NoteChangeReview: Send + Sync {
    async fn changed_files(&self, selection: ChangeSelection) -> Result<ChangeSet>;

    /// The file's text before the changes and now, where `None` is no file, if both can still be had.
    async fn texts(
        &self,
        set: &ChangeSet,
        file: &ChangedFile,
    ) -> Result<Option<[Option<String>; 2]>>;

    /// Each path that has a file or a history, by its digest in the ledger. In a large brain it may be seconds old.
    async fn known_paths(&self) -> Result<Arc<KnownPaths>>;

    /// Oldest first.
    async fn moves(&self) -> Result<Vec<NoteMove>>;

    /// Newest first.
    async fn undos(&self, connection: ConnectionId) -> Result<Vec<(UndoId, Time)>>;

    /// Takes back the selected changes up to `through`, in the files that nobody else has changed since.
    /// No file changes before the ledger has it. After a failure, a repeat does the rest.
    async fn undo(
        &self,
        selection: ChangeSelection,
        through: ChangeNumber,
        by: &Human,
        journal: &dyn Journal,
    ) -> Result<(UndoId, ChangeSet), CommitError>;

    /// Gives a note this label, even a lower one, once the ledger has it. Returns what it was classified
    /// as before, or why no label would make it that.
    async fn label(
        &self,
        path: &NotePath,
        label: Classification,
        by: &Human,
        journal: &dyn Journal,
    ) -> Result<Result<Classification, Invalid>, CommitError>;
}

pub type KnownPaths = HashMap<Digest, NotePath>;
