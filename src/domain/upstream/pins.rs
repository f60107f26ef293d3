//! Which of an upstream's definitions a human, or first contact, has accepted.

use serde::{Deserialize, Serialize};

use super::{
    catalog::{Catalog, Definition, Definitions},
    mount::Pinning,
};
use crate::domain::{digest::Digest, tool::Kind};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pins {
    tools: Shelf,
    prompts: Shelf,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Shelf {
    /// A pin outlives its tool, so that withdrawing a tool and offering it changed is still a change.
    pinned: Definitions,
    /// What the upstream listed when it was last seen.
    offered: Definitions,
}

pub struct Offer<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub definition: &'a Definition,
    pub pinned: Option<&'a Definition>,
}

impl Offer<'_> {
    pub fn is_pinned(&self) -> bool {
        self.pinned == Some(self.definition)
    }
}

/// A definition that waits to be accepted.
pub struct Waiting {
    pub pinned: Option<Definition>,
    pub offered: Definition,
}

/// What the ledger must say of a definition.
#[derive(Debug, PartialEq)]
pub struct Notice {
    pub kind: Kind,
    pub name: String,
    pub digest: Digest,
    pub previous: Option<Digest>,
    pub is_pinned: bool,
}

impl From<Offer<'_>> for Notice {
    fn from(offer: Offer) -> Self {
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
    pub fn after_sighting(
        before: Option<&Self>,
        catalog: &Catalog,
        pinning: Pinning,
    ) -> (Self, Vec<Notice>) {
        let mut pins = before.cloned().unwrap_or_default();
        pins.tools.offered.clone_from(&catalog.tools);
        pins.prompts.offered.clone_from(&catalog.prompts);
        let notices = match before {
            Some(before) if pinning == Pinning::Enforce => {
                let is_news = |offer: &Offer| {
                    before.shelf(offer.kind).offered.get(offer.name) != Some(offer.definition)
                };
                pins.waiting().filter(is_news).map(Notice::from).collect()
            }
            _ => pins.accept(|_| true),
        };
        (pins, notices)
    }

    pub fn offered(&self) -> impl Iterator<Item = Offer<'_>> {
        [Kind::Tool, Kind::Prompt].into_iter().flat_map(|kind| {
            let Shelf { pinned, offered } = self.shelf(kind);
            offered.iter().map(move |(name, definition)| Offer {
                kind,
                name,
                definition,
                pinned: pinned.get(name),
            })
        })
    }

    pub fn waiting(&self) -> impl Iterator<Item = Offer<'_>> {
        self.offered().filter(|offer| !offer.is_pinned())
    }

    /// Pins those of the waiting definitions that are `chosen`.
    pub fn accept(&mut self, chosen: impl Fn(&Offer) -> bool) -> Vec<Notice> {
        let accepted =
            self.waiting().filter(chosen).map(|offer| Notice { is_pinned: true, ..offer.into() });
        let accepted: Vec<_> = accepted.collect();
        for Notice { kind, name, .. } in &accepted {
            let shelf = if *kind == Kind::Prompt { &mut self.prompts } else { &mut self.tools };
            shelf
                .pinned
                .extend(shelf.offered.get(name).map(|offered| (name.clone(), offered.clone())));
        }
        accepted
    }

    fn shelf(&self, kind: Kind) -> &Shelf {
        if kind == Kind::Prompt { &self.prompts } else { &self.tools }
    }
}

#[cfg(test)]
mod tests;
