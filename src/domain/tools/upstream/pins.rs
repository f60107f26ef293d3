//! Which of an upstream's definitions a human, or first contact, has accepted.

use serde::{Deserialize, Serialize};

use super::catalog::{Definition, UpstreamCatalog, UpstreamDefinitions};
use crate::domain::primitives::Digest;
use crate::domain::tools::tool::ToolKind;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pins {
    tools: PinSet,
    prompts: PinSet,
    #[serde(default, skip_serializing_if = "PinSet::is_empty")]
    instructions: PinSet,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct PinSet {
    /// A pin outlives its tool, so that withdrawing a tool and offering it changed is still a change.
    pinned: UpstreamDefinitions,
    /// What the upstream listed when it was last seen.
    offered: UpstreamDefinitions,
}

impl PinSet {
    fn is_empty(&self) -> bool {
        self.pinned.is_empty() && self.offered.is_empty()
    }
}

pub struct OfferedDefinition<'a> {
    pub kind: ToolKind,
    pub name: &'a str,
    pub definition: &'a Definition,
    pub pinned: Option<&'a Definition>,
}

impl OfferedDefinition<'_> {
    pub fn is_pinned(&self) -> bool {
        self.pinned == Some(self.definition)
    }
}

/// A definition that waits to be accepted.
pub struct UnpinnedDefinition {
    pub pinned: Option<Definition>,
    pub offered: Definition,
}

/// What the ledger must say of a definition.
#[derive(Debug, PartialEq)]
pub struct PinChange {
    pub kind: ToolKind,
    pub name: String,
    pub digest: Digest,
    pub previous: Option<Digest>,
    pub is_pinned: bool,
}

impl From<OfferedDefinition<'_>> for PinChange {
    fn from(offer: OfferedDefinition) -> Self {
        Self {
            kind: offer.kind,
            name: offer.name.to_owned(),
            digest: offer.definition.digest,
            previous: offer.pinned.map(|pinned| pinned.digest),
            is_pinned: false,
        }
    }
}

impl Pins {
    /// The pins once `catalog` has been seen. With no pins `before`, this is first contact.
    pub fn reconcile(
        before: Option<&Self>,
        catalog: &UpstreamCatalog,
        pinning: PinMode,
    ) -> (Self, Vec<PinChange>) {
        let mut pins = before.cloned().unwrap_or_default();
        pins.tools.offered.clone_from(&catalog.tools);
        pins.prompts.offered.clone_from(&catalog.prompts);
        pins.instructions.offered.clone_from(&catalog.instructions);
        let changes = match before {
            Some(before) if pinning == PinMode::Enforce => {
                let is_news = |offer: &OfferedDefinition| {
                    before.pin_set(offer.kind).offered.get(offer.name) != Some(offer.definition)
                };
                pins.waiting().filter(is_news).map(PinChange::from).collect()
            }
            _ => pins.accept(|_| true),
        };
        (pins, changes)
    }

    pub fn offered(&self) -> impl Iterator<Item = OfferedDefinition<'_>> {
        [ToolKind::Tool, ToolKind::Prompt, ToolKind::Instructions].into_iter().flat_map(|kind| {
            let PinSet { pinned, offered } = self.pin_set(kind);
            offered.iter().map(move |(name, definition)| OfferedDefinition {
                kind,
                name,
                definition,
                pinned: pinned.get(name),
            })
        })
    }

    /// What was offered, and in `later` no longer is.
    pub fn withdrawn_in<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = PinChange> {
        let is_gone =
            |offer: &OfferedDefinition| !later.pin_set(offer.kind).offered.contains_key(offer.name);
        self.offered().filter(is_gone).map(|offer| PinChange { previous: None, ..offer.into() })
    }

    pub fn waiting(&self) -> impl Iterator<Item = OfferedDefinition<'_>> {
        self.offered().filter(|offer| !offer.is_pinned())
    }

    /// Pins those of the waiting definitions that are `chosen`.
    pub fn accept(&mut self, chosen: impl Fn(&OfferedDefinition) -> bool) -> Vec<PinChange> {
        let accepted = self
            .waiting()
            .filter(chosen)
            .map(|offer| PinChange { is_pinned: true, ..offer.into() });
        let accepted: Vec<_> = accepted.collect();
        for PinChange { kind, name, .. } in &accepted {
            let pin_set = match kind {
                ToolKind::Prompt => &mut self.prompts,
                ToolKind::Instructions => &mut self.instructions,
                _ => &mut self.tools,
            };
            pin_set
                .pinned
                .extend(pin_set.offered.get(name).map(|offered| (name.clone(), offered.clone())));
        }
        accepted
    }

    fn pin_set(&self, kind: ToolKind) -> &PinSet {
        match kind {
            ToolKind::Prompt => &self.prompts,
            ToolKind::Instructions => &self.instructions,
            _ => &self.tools,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum PinMode {
    /// A new or changed definition waits for a human.
    Enforce,
    /// It is accepted at once, and the ledger says so.
    Record,
}

#[cfg(test)]
mod tests;
