use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::exposure::ToolExposure;
use super::policy::{Policy, perimeter};
use super::tool::{Tool, ToolKind};
use super::upstream::{Pins, UpstreamMount};
use crate::domain::primitives::UpstreamName;

/// Everything that a tenant's agents can ask to run, by the name that they use.
#[derive(Debug, Default)]
pub struct Registry {
    named: BTreeMap<ToolKind, BTreeMap<String, Arc<Tool>>>,
    collisions: Vec<String>,
}

impl Registry {
    pub fn new(
        built_in: &[Arc<Tool>],
        mounts: &[UpstreamMount],
        pins: &HashMap<UpstreamName, Pins>,
        policy: &Policy,
    ) -> Self {
        let mut registry = Self::default();
        let mut claims: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for mount in mounts {
            let resources = mount.resources(policy);
            let entries = pins.get(&mount.upstream).map(|pins| mount.entries(pins, policy));
            let entries = entries.unwrap_or_default();
            let levels = entries.iter().map(|(_, entry)| entry.policy.classification);
            let lowest_caller = levels.fold(resources.policy.classification, Ord::min);
            let shared = |tool: Tool| Tool {
                exposure: ToolExposure { lowest_caller, ..tool.exposure },
                ..tool
            };
            registry.insert(mount.upstream.to_string(), Arc::new(shared(resources)));
            for (name, entry) in entries {
                claims.entry((entry.kind, name)).or_default().push(shared(entry));
            }
        }
        for ((_, name), claimants) in claims {
            registry.settle(name, claimants);
        }
        for tool in built_in {
            registry.insert(tool.name.clone(), tool.clone());
        }
        registry
    }

    /// An upstream's resources are found under the upstream's name.
    pub fn find(&self, kind: ToolKind, name: &str) -> Option<&Arc<Tool>> {
        self.named.get(&kind)?.get(name)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.named.values().flat_map(BTreeMap::values)
    }

    /// What could not be mounted, and what to do about it.
    pub fn collisions(&self) -> &[String] {
        &self.collisions
    }

    /// A name with two claimants goes to neither, as a call meant for one must never reach the other.
    fn settle(&mut self, name: String, claimants: Vec<Tool>) {
        let sources = || {
            claimants
                .iter()
                .map(|tool| format!("`{}`", tool.source))
                .collect::<Vec<_>>()
                .join(" and ")
        };
        if claimants.iter().any(|tool| perimeter::is_reserved(&tool.name)) {
            self.collisions.push(format!(
                "`{name}` of {} is not served: the name is reserved; set a `prefix`",
                sources()
            ));
        } else if claimants.len() > 1 {
            let collision = format!(
                "`{name}` is not served: its name is a collision between {}; set another `prefix`",
                sources()
            );
            return self.collisions.push(collision);
        }
        if let Some(tool) = claimants.into_iter().next() {
            self.insert(name, Arc::new(tool));
        }
    }

    fn insert(&mut self, name: String, tool: Arc<Tool>) {
        self.named.entry(tool.kind).or_default().insert(name, tool);
    }
}

#[cfg(test)]
mod tests;
