//! Notes as files on one branch of a Gitea repository, to which others may push at any time.
//! A note's stamp is its blob id.

mod api;
mod cache;
mod commit;
mod read;
mod repository;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

pub use self::repository::{Branch, Repository, RepositoryName};
use self::{
    api::{Api, Fault},
    cache::Cache,
    tree::Tree,
};
use crate::{
    domain::{
        name::Principal,
        note::{location::Location, path::NotePath},
    },
    ports::{
        Unavailable,
        note_store::{Changed, NoteChange, NoteStore, Stamp, Stored, WriteError},
    },
};

const POLL_PAUSE: Duration = Duration::from_secs(3);
const FULL_PASS_PERIOD: Duration = Duration::from_secs(600);

pub struct GiteaStore {
    api: Api,
    note_bytes: usize,
    cache: std::sync::Mutex<Cache>,
    /// Held while the next one loads, so that it loads once.
    latest: Mutex<Arc<Tree>>,
    /// The tree up to which changes have been reported.
    reported: Mutex<Option<Arc<Tree>>>,
    /// Of overlapping commits to a branch, Gitea fails all but one.
    turn: Mutex<()>,
}

impl GiteaStore {
    /// It asks nothing of Gitea yet.
    pub fn new(repository: Repository, note_bytes: usize) -> Self {
        Self {
            api: Api::new(repository),
            note_bytes,
            cache: Default::default(),
            latest: Mutex::default(),
            reported: Mutex::default(),
            turn: Mutex::default(),
        }
    }

    /// It asks for the head every time: a label that was just raised must hold at once.
    async fn current(&self) -> Result<Arc<Tree>, Fault> {
        let head = self.api.head().await?;
        let mut latest = self.latest.lock().await;
        if latest.commit != head {
            *latest = Arc::new(Tree::load(&self.api, head, &latest).await?);
        }
        Ok(latest.clone())
    }

    async fn next_change(&self) -> Changed {
        let mut reported = self.reported.lock().await;
        loop {
            match (self.current().await, reported.as_ref()) {
                (Ok(tree), Some(earlier)) if tree.commit == earlier.commit => {}
                (Ok(tree), _) => {
                    return reported.replace(tree.clone()).map_or(Changed::Anything, |earlier| {
                        Changed::Notes(tree.differences(&earlier))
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
    async fn location(&self) -> Result<Location, Unavailable> {
        Ok(Location {
            id: format!("{}@{}", self.api.name().to_lowercase(), self.api.branch()),
            created: None,
        })
    }

    async fn list(&self) -> Result<Vec<(NotePath, Stamp)>, Unavailable> {
        Ok(self.current().await?.notes())
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<Stored>>, Unavailable> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        self.read_from(&*self.current().await?, paths).await
    }

    async fn write(&self, changes: &[NoteChange], authors: &[Principal]) -> Result<(), WriteError> {
        let _turn = self.turn.lock().await;
        self.commit(changes, authors).await
    }

    async fn changed(&self) -> Changed {
        timeout(FULL_PASS_PERIOD, self.next_change()).await.unwrap_or(Changed::Anything)
    }
}
