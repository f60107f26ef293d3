//! All that one reading of the config makes, before any of it is put to work.

use std::{collections::HashMap, sync::Arc};

use anyhow::Context;
use futures_util::future::try_join_all;

use super::backends::Backends;
use super::reloadable_components::ReloadableComponents;
use super::tasks::{BackgroundTasks, TaskHandle};
use super::tenant::TenantBuilder;
use crate::app::identity::{JwtAuthenticator, RuntimeConfig, SingleSignOn};
use crate::app::ledger::Pruner;
use crate::app::operations::{GaugeReader, ReplicaMonitor};
use crate::app::sinks::SinkRoute;
use crate::app::tenants::{PinTracker, Tenant};
use crate::domain::identity::{ConnectionStatus, RelyingParty};
use crate::domain::oauth::OAuthServerConfig;
use crate::domain::primitives::{Principal, TenantName};

pub struct LoadedConfig {
    pub backends: Backends,
    pub components: ReloadableComponents,
    replica: Arc<ReplicaMonitor>,
    jwt: Option<Arc<JwtAuthenticator>>,
    sso: HashMap<TenantName, SingleSignOn>,
    server_config: Option<Arc<OAuthServerConfig>>,
    routes: Vec<Arc<SinkRoute>>,
    tenants: HashMap<TenantName, Arc<Tenant>>,
}

impl LoadedConfig {
    /// Builds every tenant, and only then tells the database of the policies and the static token.
    pub async fn prepare(
        backends: Backends,
        earlier: &ReloadableComponents,
    ) -> anyhow::Result<Self> {
        let (mut builder, mut tenants) = (TenantBuilder::new(&backends, earlier), HashMap::new());
        // A reload can be refused and tried again, but a refused start serves nobody.
        builder.may_lack_notes = earlier.brains.is_empty() && backends.config.tenants.len() > 1;
        for (name, config) in &backends.config.tenants {
            let tenant = builder.tenant(name, config).with_context(|| format!("tenant `{name}`"));
            tenants.insert(name.clone(), Arc::new(tenant?));
        }
        let (mut components, replica) =
            (builder.components, Arc::new(backends.replica(builder.brains)));
        let jwt = backends.jwt(&mut components.jwks_caches, &earlier.jwks_caches)?;
        let sso = backends.sso()?;
        let server_config = backends.server_config()?.map(Arc::new);
        let routes = backends.cached_routes(&mut components.routes, &earlier.routes)?;
        backends.delivery.register(&routes).await.context("cannot record where the sinks start")?;
        let journal = &*backends.stores.journal;
        let recorded = try_join_all(tenants.values().map(|tenant| tenant.record_policy(journal)));
        recorded.await.context("cannot record the policy")?;
        for (tenant, issuer) in backends.config.issuers() {
            let connections = backends.connections(tenant, Principal::server());
            connections.follow_issuer(&issuer.trusted).await.context("cannot record a zone")?;
        }
        // Last, because it shuts the old token out.
        adopt_static_token(&backends).await.context("cannot record the static token")?;
        Ok(Self { backends, components, replica, jwt, sso, server_config, routes, tenants })
    }

    pub fn config(&self) -> RuntimeConfig {
        let config = &self.backends.config;
        RuntimeConfig {
            admission: config.admission(),
            sso: self.sso.clone(),
            token: config.token.clone(),
            human_token: config.human_token.clone().map(|it| (it, config.human_principal.clone())),
            relying_party: self
                .backends
                .public_url()
                .ok()
                .and_then(|url| RelyingParty::of(&url).ok()),
            jwt: self.jwt.clone(),
            server_config: self.server_config.clone(),
            tenants: self.tenants.clone(),
        }
    }

    /// Starts the work that acts on this config's settings, and so must end with it.
    pub fn start(&self, tasks: &BackgroundTasks) -> Vec<TaskHandle> {
        self.backends.config.exposures().iter().for_each(|warning| tracing::warn!("{warning}"));
        self.backends.delivery.reroute(self.routes.clone());
        let mut started = Vec::new();
        if self.backends.config.telemetry.metrics_listen.is_some() {
            let Backends { stores, delivery, .. } = &self.backends;
            let tenants = self.tenants.values().cloned().collect();
            let gauges =
                GaugeReader { stores: stores.others.clone(), delivery: delivery.clone(), tenants };
            started.push(tasks.keep("gauges", &gauges, GaugeReader::run_gauge_loop));
        }
        for tenant in self.tenants.keys() {
            let pruner = self.backends.pruner(tenant, Principal::server());
            if pruner.retention.period().is_some() {
                started.push(tasks.keep("retention", &pruner, Pruner::run_retention_loop));
            }
        }
        started.push(tasks.keep("replicas", &self.replica, ReplicaMonitor::run_compare_loop));
        for tenant in self.tenants.values().filter(|tenant| !tenant.settings.upstreams.is_empty()) {
            let owned = (tenant.clone(), self.backends.stores.journal.clone());
            started.push(tasks.keep("pins", &owned, |(tenant, journal)| async move {
                PinTracker { tenant: &tenant, journal: &*journal }.follow().await
            }));
        }
        started
    }
}

impl Drop for LoadedConfig {
    /// A request that still waits for first contact would otherwise wait on work that has ended.
    fn drop(&mut self) {
        for tenant in self.tenants.values() {
            tenant.discovery_done.send_replace(true);
        }
    }
}

async fn adopt_static_token(backends: &Backends) -> anyhow::Result<()> {
    let (config, tenant) = (&backends.config, TenantName::default());
    let connections = backends.connections(&tenant, Principal::server());
    if let Some(token) = &config.token
        && connections.adopt_static_token(token, &config.token_zone).await?
            == ConnectionStatus::Revoked
    {
        tracing::warn!("the config's `token` was revoked and opens nothing; replace or remove it");
    }
    Ok(())
}
