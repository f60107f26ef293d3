//! The paths that the ledger's digests may stand for.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use super::backends::BrainBackends;
use crate::domain::ledger::NoteRef;
use crate::ports::notes::{KnownPaths, NoteStore};
use crate::ports::{Result, Unavailable};

/// Fewer than this are listed anew for every page.
const CACHED_FROM: usize = 2000;
const CACHE_LIFE: Duration = Duration::from_secs(30);
/// The ledger must be readable while the notes are not.
const LIST_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct KnownPathCache(Mutex<Option<(Arc<KnownPaths>, Instant)>>);

impl KnownPathCache {
    pub async fn of(&self, backends: &BrainBackends) -> Result<Arc<KnownPaths>> {
        timeout(LIST_TIMEOUT, self.current(backends)).await.map_err(Unavailable::new)?
    }

    async fn current(
        &self,
        BrainBackends { store, archive, key, tenant, .. }: &BrainBackends,
    ) -> Result<Arc<KnownPaths>> {
        let mut cached = self.0.lock().await;
        if let Some((paths, _)) = cached.as_ref().filter(|(_, at)| at.elapsed() < CACHE_LIFE) {
            return Ok(paths.clone());
        }
        // The store's come last, so that a path is spelt as it is now.
        let mut paths = archive.paths().await?;
        paths.extend(archive.moves().await?.into_iter().flat_map(|it| [it.from, it.to]));
        paths.extend(store.list_attachments().await?);
        paths.extend(store.list().await?.into_iter().map(|(path, _)| path));
        let paths = paths.into_iter().map(|path| (NoteRef::path_hash(key, tenant, &path), path));
        let paths = Arc::new(KnownPaths::from_iter(paths));
        *cached = (paths.len() >= CACHED_FROM).then(|| (paths.clone(), Instant::now()));
        Ok(paths)
    }
}
