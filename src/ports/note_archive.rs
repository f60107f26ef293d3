use std::collections::BTreeMap;

use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{
    digest::Digest,
    note::{
        confidential_folders::Member,
        history::History,
        location::Location,
        path::{Folder, NotePath},
        repeat::FirstResult,
    },
    time::Time,
};

/// What is remembered of the writes to one tenant's notes. Unlike the index, it cannot be rebuilt.
/// Only the holder of the lease on the notes updates it.
#[async_trait]
pub trait NoteArchive: Send + Sync {
    /// The histories of these paths, and of every path with the same [`NotePath::key`].
    async fn histories(&self, paths: &[NotePath]) -> Result<Vec<(NotePath, History)>, Unavailable>;

    /// The text of a replaced revision, byte for byte.
    async fn text(&self, id: &Digest) -> Result<Option<String>, Unavailable>;

    /// What an idempotency key led to, unless that has expired.
    async fn first_result(
        &self,
        key: &Digest,
        now: Time,
    ) -> Result<Option<FirstResult>, Unavailable>;

    /// Makes all of the update durable, or none of it. It may drop results that have expired.
    async fn update(&self, update: ArchiveUpdate, now: Time) -> Result<(), Unavailable>;

    /// Where the store with these settings was last found.
    async fn location(&self, configured: &Digest) -> Result<Option<Location>, Unavailable>;

    /// It needs no lease.
    async fn set_location(
        &self,
        configured: &Digest,
        location: &Location,
    ) -> Result<(), Unavailable>;

    /// What is remembered of a confidential folder, in any spelling of its name.
    async fn members(&self, folder: &Folder) -> Result<BTreeMap<NotePath, Member>, Unavailable>;

    /// Durably stores all of these or none; `None` forgets one. It needs no lease.
    async fn update_members(
        &self,
        folder: &Folder,
        changes: Vec<(NotePath, Option<Member>)>,
    ) -> Result<(), Unavailable>;
}

#[derive(Default)]
pub struct ArchiveUpdate {
    /// An empty history removes the one that was there.
    pub histories: Vec<(NotePath, History)>,
    pub texts: Vec<(Digest, String)>,
    pub dropped_texts: Vec<Digest>,
    /// `None` frees the key.
    pub results: Vec<(Digest, Option<FirstResult>)>,
}

impl ArchiveUpdate {
    pub fn is_empty(&self) -> bool {
        self.histories.len() + self.texts.len() + self.dropped_texts.len() + self.results.len() == 0
    }
}
