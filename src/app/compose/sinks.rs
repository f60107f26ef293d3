//! Builds the routes from ledgers to sinks. Nothing is started here, so commands can use them too.

use std::sync::Arc;

use anyhow::Context;

use super::{Backends, parts::Shelf};
use crate::{
    adapters::sinks::Surroundings,
    app::{config::SinkConfig, delivery::Route},
    domain::name::{SinkName, TenantName},
};

impl Backends {
    /// Every tenant's routes, with none started.
    pub fn routes(&self) -> anyhow::Result<Vec<Arc<Route>>> {
        self.shelve_routes(&mut Shelf::default(), &Shelf::default())
    }

    /// Takes from `earlier` the routes whose settings are unchanged.
    pub(super) fn shelve_routes(
        &self,
        shelf: &mut Shelf<Route>,
        earlier: &Shelf<Route>,
    ) -> anyhow::Result<Vec<Arc<Route>>> {
        let (mut routes, public_url) = (Vec::new(), self.public_url()?);
        for (tenant, config) in &self.config.tenants {
            for (name, sink) in &config.sinks {
                let own = (sink.kind, sink.settings.fingerprint(), &sink.selection, sink.start);
                let settings = (tenant, name, own, &public_url);
                let route =
                    shelf.keep_or_make(earlier, &settings, || self.route(tenant, name, sink));
                routes.push(route.with_context(|| format!("tenant `{tenant}`: `sinks.{name}`"))?);
            }
        }
        Ok(routes)
    }

    pub fn route(
        &self,
        tenant: &TenantName,
        name: &SinkName,
        config: &SinkConfig,
    ) -> anyhow::Result<Arc<Route>> {
        let public_url = self.public_url()?;
        let surroundings = Surroundings {
            tenant,
            public_url: public_url.as_str(),
            clock: &self.records.clock,
            shared: &self.shared_by_sinks,
        };
        Ok(Arc::new(Route {
            tenant: tenant.clone(),
            name: name.clone(),
            kind: config.kind,
            audience: config.audience,
            selection: config.selection.clone(),
            start: config.start,
            sink: (config.open)(&config.settings, &surroundings)?,
        }))
    }
}
