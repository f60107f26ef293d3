//! All that one reading of the config makes, before any of it is put to work.

use std::{collections::HashMap, sync::Arc};

use anyhow::Context;
use futures_util::future::try_join_all;

use super::{
    Backends,
    parts::Parts,
    tasks::{Task, Tasks},
    tenant::Assembler,
};
use crate::{
    app::{
        authorization::Authorizer, console::Console, delivery::Route, federation::Federation,
        gauges::Gauges, humans::HumanSetup, pinning::Pinning, replicas::Replica, setup::Setup,
        tenant::Tenant,
    },
    domain::{
        authorization::Charter,
        connection::Standing,
        name::{Principal, TenantName},
    },
};

pub struct Edition {
    pub backends: Backends,
    pub parts: Parts,
    replica: Arc<Replica>,
    federation: Option<Arc<Federation>>,
    charter: Option<Arc<Charter>>,
    routes: Vec<Arc<Route>>,
    tenants: HashMap<TenantName, Arc<Tenant>>,
}

impl Edition {
    /// Builds every tenant, and only then tells the database of the policies and the static token.
    pub async fn prepare(backends: Backends, earlier: &Parts) -> anyhow::Result<Self> {
        let (mut assembler, mut tenants) = (Assembler::new(&backends, earlier), HashMap::new());
        // A reload can be refused and tried again, but a refused start serves nobody.
        assembler.may_lack_notes = earlier.brains.is_empty() && backends.config.tenants.len() > 1;
        for (name, config) in &backends.config.tenants {
            let tenant = assembler.tenant(name, config).with_context(|| format!("tenant `{name}`"));
            tenants.insert(name.clone(), Arc::new(tenant?));
        }
        let (mut parts, replica) = (assembler.parts, Arc::new(backends.replica(assembler.brains)));
        let federation = backends.federation(&mut parts.keyrings, &earlier.keyrings)?;
        let charter = backends.charter()?.map(Arc::new);
        let routes = backends.shelve_routes(&mut parts.routes, &earlier.routes)?;
        backends.delivery.enrol(&routes).await.context("cannot record where the sinks start")?;
        let recorded = try_join_all(tenants.values().map(|tenant| tenant.record_policy()));
        recorded.await.context("cannot record the policy")?;
        for (tenant, issuer) in backends.config.issuers() {
            let connections = backends.connections(tenant, Principal::server());
            connections.follow_issuer(&issuer.terms).await.context("cannot record a zone")?;
        }
        // Last, because it shuts the old token out.
        adopt_static_token(&backends).await.context("cannot record the static token")?;
        Ok(Self { backends, parts, replica, federation, charter, routes, tenants })
    }

    pub fn setup(&self) -> Setup {
        let config = &self.backends.config;
        Setup {
            zones: config.zones.clone(),
            token: config.token.clone(),
            federation: self.federation.clone(),
            charter: self.charter.clone(),
            tenants: self.tenants.clone(),
        }
    }

    pub fn console(&self) -> Console {
        let Backends { records, database, delivery, .. } = &self.backends;
        let database = Arc::new(database.clone());
        Console::new(records.clone(), database.clone(), database, delivery.clone(), self.setup())
    }

    pub fn authorizer(&self, console: Arc<Console>) -> Authorizer {
        let Backends { records, issuer_pool, .. } = &self.backends;
        Authorizer::new(records.clone(), issuer_pool.clone(), console, self.setup())
    }

    pub fn human_setup(&self) -> HumanSetup {
        let config = &self.backends.config;
        let ttls = config.tenants.iter().map(|(name, tenant)| (name.clone(), tenant.approvals.ttl));
        HumanSetup {
            token: config.human_token.clone(),
            principal: config.human_principal.clone(),
            ttls: ttls.collect(),
        }
    }

    /// Starts the work that acts on this edition's settings, and so must end with it.
    pub fn start(&self, tasks: &Tasks) -> Vec<Task> {
        self.backends.config.exposures().iter().for_each(|warning| tracing::warn!("{warning}"));
        self.backends.delivery.reroute(self.routes.clone());
        let mut started = Vec::new();
        if self.backends.config.telemetry.metrics_listen.is_some() {
            let Backends { records, delivery, .. } = &self.backends;
            let tenants = self.tenants.values().cloned().collect();
            let gauges = Gauges { records: records.clone(), delivery: delivery.clone(), tenants };
            started.push(tasks.keep("gauges", &gauges, Gauges::keep_reading));
        }
        started.push(tasks.keep("replicas", &self.replica, Replica::keep_comparing));
        for tenant in self.tenants.values().filter(|tenant| !tenant.parts.upstreams.is_empty()) {
            started.push(tasks.keep(
                "pins",
                tenant,
                |it| async move { Pinning(&it).follow().await },
            ));
        }
        started
    }
}

impl Drop for Edition {
    /// A request that still waits for first contact would otherwise wait on work that has ended.
    fn drop(&mut self) {
        for tenant in self.tenants.values() {
            tenant.is_acquainted.send_replace(true);
        }
    }
}

async fn adopt_static_token(backends: &Backends) -> anyhow::Result<()> {
    let (config, tenant) = (&backends.config, TenantName::default());
    let connections = backends.connections(&tenant, Principal::server());
    if let Some(token) = &config.token
        && connections.adopt_static_token(token, &config.token_zone).await? == Standing::Revoked
    {
        tracing::warn!("the config's `token` was revoked and opens nothing; replace or remove it");
    }
    Ok(())
}
