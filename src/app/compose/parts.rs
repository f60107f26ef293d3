//! The brains, upstreams, sinks and keyrings. They hold state, so each outlives the reloads that
//! leave it unchanged.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;

use super::tasks::{Task, Tasks};
use crate::{
    adapters::jwks::Keyring,
    app::{brain::Brain, delivery::Route},
    domain::{digest::Digest, json::to_text},
    ports::upstream::Upstream,
};

/// The parts that one reading of the config calls for.
#[derive(Default)]
pub struct Parts {
    pub brains: Shelf<Brain>,
    pub upstreams: Shelf<dyn Upstream>,
    pub routes: Shelf<Route>,
    pub keyrings: Shelf<Keyring>,
}

/// Parts of one kind, each under a digest of all that it was made from.
pub struct Shelf<T: ?Sized>(HashMap<Digest, Arc<T>>);

/// The background work of the parts, under the same digests.
#[derive(Default)]
pub struct Upkeep(HashMap<Digest, Task>);

impl<T: ?Sized> Default for Shelf<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: ?Sized> Shelf<T> {
    /// Shelves the part that `earlier` has for these `settings`, or else a new one.
    pub fn keep_or_make(
        &mut self,
        earlier: &Self,
        settings: &impl Serialize,
        make: impl FnOnce() -> anyhow::Result<Arc<T>>,
    ) -> anyhow::Result<Arc<T>> {
        let id = Digest::of(to_text(&(std::any::type_name::<T>(), settings)));
        let part = earlier.0.get(&id).cloned().map_or_else(make, Ok)?;
        self.0.insert(id, part.clone());
        Ok(part)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Upkeep {
    /// Starts the work of new parts, and returns the work of those that are no longer there.
    pub fn follow(&mut self, parts: &Parts, tasks: &Tasks) -> Vec<Task> {
        let mut earlier = std::mem::take(&mut self.0);
        let mut keep = |id, start: &dyn Fn() -> Task| {
            self.0.insert(id, earlier.remove(&id).unwrap_or_else(start));
        };
        for (id, brain) in &parts.brains.0 {
            keep(*id, &|| tasks.keep("indexer", brain, Brain::follow));
        }
        for (id, keys) in &parts.keyrings.0 {
            keep(*id, &|| {
                tasks.keep("issuer keys", keys, |it| async move { it.keep_fresh().await })
            });
        }
        for (id, link) in &parts.upstreams.0 {
            keep(*id, &|| tasks.keep("upstream", link, |it| async move { it.supervise().await }));
        }
        earlier.into_values().collect()
    }
}
