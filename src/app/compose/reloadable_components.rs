//! The brains, upstreams, sinks and key caches. They hold state, so each outlives the reloads that
//! leave it unchanged.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;

use super::tasks::{BackgroundTasks, TaskHandle};
use crate::adapters::keys::jwks::JwksCache;
use crate::app::notes::Brain;
use crate::app::sinks::SinkRoute;
use crate::domain::primitives::{Digest, to_text};
use crate::ports::notes::{Embedder, Reranker};
use crate::ports::tools::Upstream;

/// The parts that one reading of the config calls for.
#[derive(Default)]
pub struct ReloadableComponents {
    pub brains: ComponentCache<Brain>,
    /// Tenants that name one model share it.
    pub embedders: ComponentCache<dyn Embedder>,
    pub rerankers: ComponentCache<dyn Reranker>,
    pub upstreams: ComponentCache<dyn Upstream>,
    pub routes: ComponentCache<SinkRoute>,
    pub jwks_caches: ComponentCache<JwksCache>,
}

/// Parts of one kind, each under a digest of all that it was made from.
pub struct ComponentCache<T: ?Sized>(HashMap<Digest, Arc<T>>);

/// The background work of the parts, under the same digests.
#[derive(Default)]
pub struct ComponentTasks(HashMap<Digest, TaskHandle>);

impl<T: ?Sized> Default for ComponentCache<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: ?Sized> ComponentCache<T> {
    /// Caches the part that `earlier` has for these `settings`, or else a new one.
    pub fn keep_or_make(
        &mut self,
        earlier: &Self,
        settings: &impl Serialize,
        make: impl FnOnce() -> anyhow::Result<Arc<T>>,
    ) -> anyhow::Result<Arc<T>> {
        let id = Digest::of(to_text(&(std::any::type_name::<T>(), settings)));
        let part = self.0.get(&id).or(earlier.0.get(&id)).cloned().map_or_else(make, Ok)?;
        self.0.insert(id, part.clone());
        Ok(part)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ComponentTasks {
    /// Starts the work of new parts, and returns the work of those that are no longer there.
    pub fn follow(
        &mut self,
        components: &ReloadableComponents,
        tasks: &BackgroundTasks,
    ) -> Vec<TaskHandle> {
        let mut earlier = std::mem::take(&mut self.0);
        let mut keep = |id, start: &dyn Fn() -> TaskHandle| {
            self.0.insert(id, earlier.remove(&id).unwrap_or_else(start));
        };
        for (id, brain) in &components.brains.0 {
            keep(*id, &|| tasks.keep("indexer", brain, Brain::follow));
        }
        for (id, keys) in &components.jwks_caches.0 {
            keep(*id, &|| {
                tasks.keep("issuer keys", keys, |it| async move { it.run_refresh_loop().await })
            });
        }
        for (id, link) in &components.upstreams.0 {
            keep(*id, &|| tasks.keep("upstream", link, |it| async move { it.supervise().await }));
        }
        earlier.into_values().collect()
    }
}
