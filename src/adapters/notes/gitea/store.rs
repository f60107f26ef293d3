use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use super::api::{GiteaApi, GiteaError};
use super::cache::BlobCache;
use super::repository::GiteaRepository;
use super::tree::GitTree;
use crate::domain::notes::StoreLocation;
use crate::domain::primitives::{NotePath, Principal};
use crate::ports::Result;
use crate::ports::notes::{
    ChangedNotes, Etag, FileContent, NoteChange, NoteStore, NoteWriteError, StoredNote,
};

const POLL_PAUSE: Duration = Duration::from_secs(3);
const FULL_PASS_PERIOD: Duration = Duration::from_secs(600);

pub struct GiteaStore {
    pub(super) api: GiteaApi,
    pub(super) note_bytes: usize,
    pub(super) cache: parking_lot::Mutex<BlobCache>,
    /// Held while the next one loads, so that it loads once.
    latest: Mutex<Arc<GitTree>>,
    /// The tree up to which changes have been reported.
    reported: Mutex<Option<Arc<GitTree>>>,
    /// That tree, once whoever follows the changes has come back for more.
    awaited_at: parking_lot::Mutex<Option<Arc<GitTree>>>,
    /// Of overlapping commits to a branch, Gitea fails all but one.
    turn: Mutex<()>,
}

impl GiteaStore {
    /// It asks nothing of Gitea yet.
    pub fn new(repository: GiteaRepository, note_bytes: usize) -> Self {
        Self {
            api: GiteaApi::new(repository),
            note_bytes,
            cache: Default::default(),
            latest: Mutex::default(),
            reported: Mutex::default(),
            awaited_at: Default::default(),
            turn: Mutex::default(),
        }
    }

    /// It asks for the head every time: a label that was just raised must hold at once.
    pub(super) async fn current(&self) -> Result<Arc<GitTree>, GiteaError> {
        let head = self.api.head().await?;
        let mut latest = self.latest.lock().await;
        if latest.commit != head {
            *latest = Arc::new(GitTree::load(&self.api, head, &latest).await?);
        }
        Ok(latest.clone())
    }

    async fn next_change(&self) -> ChangedNotes {
        let mut reported = self.reported.lock().await;
        loop {
            match (self.current().await, reported.as_ref()) {
                (Ok(tree), Some(earlier)) if tree.commit == earlier.commit => {
                    *self.awaited_at.lock() = Some(tree);
                }
                (Ok(tree), _) => {
                    *self.awaited_at.lock() = None;
                    return reported
                        .replace(tree.clone())
                        .map_or(ChangedNotes::Anything, |earlier| {
                            ChangedNotes::Notes(tree.differences(&earlier))
                        });
                }
                (Err(cause), _) => tracing::debug!(%cause, "cannot look for pushes"),
            }
            sleep(POLL_PAUSE).await;
        }
    }
}

#[async_trait]
impl NoteStore for GiteaStore {
    /// Without the address, since replicas may reach one server in different ways.
    async fn location(&self) -> Result<StoreLocation> {
        Ok(StoreLocation {
            id: format!("{}@{}", self.api.name().to_lowercase(), self.api.branch()),
            created: None,
        })
    }

    async fn list(&self) -> Result<Vec<(NotePath, Etag)>> {
        Ok(self.current().await?.notes())
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<StoredNote>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        self.read_from(&*self.current().await?, paths).await
    }

    async fn list_attachments(&self) -> Result<Vec<NotePath>> {
        Ok(self.current().await?.attachments())
    }

    async fn read_attachment(&self, path: &NotePath, limit: usize) -> Result<Option<FileContent>> {
        self.read_file(&*self.current().await?, path, limit).await
    }

    async fn is_quiet(&self) -> Result<bool> {
        let head = self.api.head().await?;
        Ok(self.awaited_at.lock().as_ref().is_some_and(|tree| tree.commit == head))
    }

    async fn write(
        &self,
        changes: &[NoteChange],
        authors: &[Principal],
    ) -> Result<(), NoteWriteError> {
        let _turn = self.turn.lock().await;
        self.commit(changes, authors).await
    }

    async fn changed(&self) -> ChangedNotes {
        timeout(FULL_PASS_PERIOD, self.next_change()).await.unwrap_or(ChangedNotes::Anything)
    }
}
