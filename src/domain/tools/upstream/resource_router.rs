//! Which upstream a resource belongs to. A URI keeps its name, as results refer to resources by it.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::catalog::{UpstreamCatalog, UpstreamDefinitions};
use super::listing::resource_listing;
use crate::domain::access::{HandedData, MarkKind, MarkSource};
use crate::domain::identity::Caller;
use crate::domain::tools::tool::{Tool, ToolSourceId, is_offered};

/// Each upstream's registry entry for its resources, with its catalog.
pub struct ResourceRouter(pub Vec<(Arc<Tool>, Arc<UpstreamCatalog>)>);

pub type CatalogListAccessor = fn(&UpstreamCatalog) -> &UpstreamDefinitions;

/// How well an upstream's catalog fits a URI, weakest first.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum UriMatch {
    /// A tool's result may link to a resource that is in no list.
    Unlisted,
    /// A template starts with this many bytes of the URI, and goes on otherwise.
    Stem(usize),
    /// A result of this upstream gave the caller a link to it.
    Linked,
    /// It fits a template that has this many bytes outside its variables.
    Template(usize),
    Listed,
}

impl ResourceRouter {
    /// The one upstream with the best claim. A tie has no owner: nothing is settled silently.
    pub fn owner(
        &self,
        uri: &str,
        caller: &Caller,
        linked_by: Option<&ToolSourceId>,
    ) -> Option<&Arc<Tool>> {
        let claims = self.0.iter().filter_map(|(entry, catalog)| {
            let linked = (linked_by == Some(&entry.source)).then_some(UriMatch::Linked);
            Some((uri_match(catalog, uri).max(linked)?, entry))
        });
        let claims: Vec<_> = claims
            .filter(|(uri_match, entry)| {
                *uri_match != UriMatch::Unlisted || is_offered(caller, entry)
            })
            .collect();
        let best = claims.iter().map(|(uri_match, _)| *uri_match).max()?;
        let mut owners = claims.into_iter().filter(|(uri_match, _)| *uri_match == best);
        owners.next().filter(|_| owners.next().is_none()).map(|(_, entry)| entry)
    }

    pub fn list(&self, section: CatalogListAccessor, caller: &Caller) -> Vec<Arc<RawValue>> {
        let offered = self.0.iter().filter(|(entry, _)| is_offered(caller, entry));
        let listed = offered.flat_map(|(_, catalog)| section(catalog));
        listed
            .filter(|(uri, _)| self.listers(uri).count() == 1)
            .map(|(uri, listed)| resource_listing(&listed.raw, uri).into())
            .collect()
    }

    /// Clients ask for this list unbidden, so it is untrusted only where the owner has said so.
    pub fn hands_over(&self, section: CatalogListAccessor, caller: &Caller) -> HandedData {
        let listing = self
            .0
            .iter()
            .filter(|(entry, catalog)| is_offered(caller, entry) && !section(catalog).is_empty());
        let handed = listing.flat_map(|(entry, _)| {
            let counts =
                |kind: MarkKind| kind != MarkKind::Untrusted || entry.policy.untrusted.is_some();
            let source = MarkSource::Tool(format!("the list of resources at {}", entry.source));
            entry
                .hands_over()
                .into_keys()
                .filter(move |kind| counts(*kind))
                .map(move |kind| (kind, source.clone()))
        });
        handed.collect()
    }

    /// The URIs themselves are data, so only their number is told.
    pub fn collisions(&self) -> Vec<String> {
        let counted = self.0.iter().map(|(entry, catalog)| {
            let uris = catalog.resources.keys().chain(catalog.templates.keys());
            (&entry.source, uris.filter(|uri| self.listers(uri).count() > 1).count())
        });
        let colliding = counted.filter(|(_, shared)| *shared > 0);
        colliding
            .map(|(upstream, shared)| format!("{shared} resources of `{upstream}` are not served, as another upstream lists the same URIs"))
            .collect()
    }

    fn listers(&self, uri: &str) -> impl Iterator {
        self.0.iter().filter(move |(_, catalog)| lists(catalog, uri))
    }
}

fn lists(catalog: &UpstreamCatalog, uri: &str) -> bool {
    catalog.resources.contains_key(uri) || catalog.templates.contains_key(uri)
}

fn uri_match(catalog: &UpstreamCatalog, uri: &str) -> Option<UriMatch> {
    if lists(catalog, uri) {
        return Some(UriMatch::Listed);
    }
    let best = catalog.templates.keys().filter_map(|template| template_match(template, uri)).max();
    best.or(catalog.serves_resources.then_some(UriMatch::Unlisted))
}

/// A variable may stand for anything, since servers differ on what it can hold.
fn template_match(template: &str, uri: &str) -> Option<UriMatch> {
    let literals = Vec::from_iter(template.split(['{', '}']).step_by(2));
    let (stem, others) = literals.split_first()?;
    let rest = uri.strip_prefix(stem)?;
    let fits = others.split_last().and_then(|(end, middle)| {
        // A query is often optional, and left out of the template.
        let rest = rest.strip_suffix(end).or_else(|| rest.split_once('?')?.0.strip_suffix(end))?;
        middle.iter().try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1))
    });
    Some(fits.map_or(UriMatch::Stem(stem.len()), |_| UriMatch::Template(literals.concat().len())))
}

#[cfg(test)]
mod tests;
