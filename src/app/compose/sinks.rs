//! Builds the routes from ledgers to sinks. Nothing is started here, so commands can use them too.

use std::sync::Arc;

use anyhow::Context;

use super::{backends::Backends, reloadable_components::ComponentCache};
use crate::adapters::sinks::SinkEnvironment;
use crate::app::config::SinkConfig;
use crate::app::sinks::SinkRoute;
use crate::domain::primitives::{SinkName, TenantName};

impl Backends {
    /// Every tenant's routes, with none started.
    pub fn routes(&self) -> anyhow::Result<Vec<Arc<SinkRoute>>> {
        self.cached_routes(&mut ComponentCache::default(), &ComponentCache::default())
    }

    /// Takes from `earlier` the routes whose settings are unchanged.
    pub(super) fn cached_routes(
        &self,
        cache: &mut ComponentCache<SinkRoute>,
        earlier: &ComponentCache<SinkRoute>,
    ) -> anyhow::Result<Vec<Arc<SinkRoute>>> {
        let (mut routes, public_url) = (Vec::new(), self.public_url()?);
        for (tenant, config) in &self.config.tenants {
            for (name, sink) in &config.sinks {
                let own = (sink.kind, sink.settings.fingerprint(), &sink.selection, sink.start);
                let settings = (tenant, name, own, &public_url);
                let route =
                    cache.keep_or_make(earlier, &settings, || self.route(tenant, name, sink));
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
    ) -> anyhow::Result<Arc<SinkRoute>> {
        let public_url = self.public_url()?;
        let environment = SinkEnvironment {
            tenant,
            public_url: public_url.as_str(),
            clock: &self.stores.clock,
            shared: &self.shared_by_sinks,
        };
        Ok(Arc::new(SinkRoute {
            tenant: tenant.clone(),
            name: name.clone(),
            kind: config.kind,
            audience: config.audience,
            selection: config.selection.clone(),
            start: config.start,
            sink: (config.open)(&config.settings, &environment)?,
        }))
    }
}
