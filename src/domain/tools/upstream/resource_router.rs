//! Which upstream a resource belongs to. A URI keeps its name, as results refer to resources by it.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::catalog::{UpstreamCatalog, UpstreamDefinitions};
use crate::domain::access::{HandedData, MarkKind, MarkSource};
use crate::domain::identity::Caller;
use crate::domain::tools::tool::{Tool, is_offered};

/// Each upstream's registry entry for its resources, with its catalog.
pub struct ResourceRouter(pub Vec<(Arc<Tool>, Arc<UpstreamCatalog>)>);

pub type CatalogListAccessor = fn(&UpstreamCatalog) -> &UpstreamDefinitions;

/// How well an upstream's catalog fits a URI, weakest first.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum UriMatch {
    /// A tool's result may link to a resource that is in no list.
    Unlisted,
    /// A template starts with this many bytes of the URI.
    Template(usize),
    Listed,
}

impl ResourceRouter {
    /// The one upstream with the best claim. A tie has no owner: nothing is settled silently.
    pub fn owner(&self, uri: &str, caller: &Caller) -> Option<&Arc<Tool>> {
        let claims =
            self.0.iter().filter_map(|(entry, catalog)| Some((uri_match(catalog, uri)?, entry)));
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
            .map(|(_, listed)| listed.raw.clone().into())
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
    let stems = catalog.templates.keys().filter_map(|template| template.split('{').next());
    let longest = stems.filter(|stem| uri.starts_with(stem)).map(str::len).max();
    longest.map(UriMatch::Template).or(catalog.serves_resources.then_some(UriMatch::Unlisted))
}

#[cfg(test)]
mod tests;
