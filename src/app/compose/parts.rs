//! The brains, upstreams, sinks and keyrings. They hold state, so each outlives the reloads that
//! leave it unchanged.

use std::{collections::HashMap, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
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

impl Parts {
    fn work(&self) -> impl Iterator<Item = (Digest, BoxFuture<'static, ()>)> {
        let brains = self.brains.iter().map(|(id, brain)| (id, brain.follow().boxed()));
        let (upstreams, keyrings) = (self.upstreams.iter(), self.keyrings.iter());
        brains
            .chain(keyrings.map(|(id, keys)| (id, async move { keys.keep_fresh().await }.boxed())))
            .chain(upstreams.map(|(id, link)| (id, async move { link.supervise().await }.boxed())))
    }
}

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

    fn iter(&self) -> impl Iterator<Item = (Digest, Arc<T>)> {
        self.0.iter().map(|(id, part)| (*id, part.clone()))
    }
}

impl Upkeep {
    /// Starts the work of new parts, and returns the work of those that are no longer there.
    pub fn follow(&mut self, parts: &Parts, tasks: &Tasks) -> Vec<Task> {
        let mut earlier = std::mem::take(&mut self.0);
        for (id, work) in parts.work() {
            self.0.insert(id, earlier.remove(&id).unwrap_or_else(|| tasks.spawn(work)));
        }
        earlier.into_values().collect()
    }
}
