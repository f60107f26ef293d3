//! Sends each ledger to its sinks, in order and at least once. The ledger is the only buffer.

mod dispatch;
mod follower;

use std::{collections::HashMap, sync::Arc};

use tokio::sync::watch;

use super::records::Records;
use crate::{
    domain::{
        name::{SinkName, TenantName},
        sink::{
            Audience, Start,
            health::{Health, SinkStatus},
            selection::Selection,
        },
    },
    ports::{
        Unavailable,
        lease::Leases,
        sink::{Sink, SinkHealth},
    },
};

/// The way from one tenant's ledger to one sink.
pub struct Route {
    pub tenant: TenantName,
    pub name: SinkName,
    pub kind: &'static str,
    pub audience: Audience,
    pub selection: Selection,
    pub start: Start,
    pub sink: Arc<dyn Sink>,
}

pub struct Delivery {
    records: Records,
    health: Arc<dyn SinkHealth>,
    leases: Arc<dyn Leases>,
    routes: watch::Sender<Vec<Arc<Route>>>,
}

impl Route {
    fn cursor(&self) -> String {
        format!("sink:{}", self.name)
    }

    fn first_index(&self, ledger_size: u64) -> u64 {
        match self.start {
            Start::Beginning => 0,
            Start::Now => ledger_size,
        }
    }
}

impl Delivery {
    pub fn new(records: Records, health: Arc<dyn SinkHealth>, leases: Arc<dyn Leases>) -> Self {
        Self { records, health, leases, routes: watch::Sender::default() }
    }

    /// Gives each new route its cursor, which fixes what `now` means.
    pub async fn enrol(&self, routes: &[Arc<Route>]) -> Result<(), Unavailable> {
        let (cursors, sizes) = (&self.records.cursors, self.sizes().await?);
        for route in routes {
            if cursors.position(&route.tenant, &route.cursor()).await?.is_none() {
                let first = route.first_index(sizes.get(&route.tenant).copied().unwrap_or(0));
                cursors.advance(&route.tenant, &route.cursor(), first).await?;
            }
        }
        Ok(())
    }

    /// Replaces the routes. One that was there before is not interrupted.
    pub fn reroute(&self, routes: Vec<Arc<Route>>) {
        self.routes.send_replace(routes);
    }

    /// Of one tenant's routes, or of all. They come from the database, so they hold whichever
    /// process delivers.
    pub async fn statuses(&self, of: Option<&TenantName>) -> Result<Vec<SinkStatus>, Unavailable> {
        let mut routes = self.routes.borrow().clone();
        routes.retain(|route| of.is_none_or(|tenant| route.tenant == *tenant));
        if routes.is_empty() {
            return Ok(Vec::new());
        }
        let (sizes, mut healths) = (self.sizes().await?, self.healths().await?);
        let mut cursors = self.records.cursors.positions().await?;
        let mut statuses = Vec::new();
        for route in routes {
            let (tenant, name) = (route.tenant.clone(), route.name.clone());
            let size = sizes.get(&tenant).copied().unwrap_or(0);
            let next = cursors.remove(&(tenant.clone(), route.cursor()));
            let health = healths.remove(&(tenant.clone(), name.clone())).unwrap_or_default();
            statuses.push(SinkStatus {
                tenant,
                name,
                kind: route.kind,
                lag: size.saturating_sub(next.unwrap_or(route.first_index(size))),
                rejected: health.rejected,
                last_error: health.last_error(),
                failing_since: health.failure.map(|failure| failure.since),
            });
        }
        Ok(statuses)
    }

    async fn sizes(&self) -> Result<HashMap<TenantName, u64>, Unavailable> {
        Ok(self.records.ledger.sizes().await?.into_iter().collect())
    }

    async fn healths(&self) -> Result<HashMap<(TenantName, SinkName), Health>, Unavailable> {
        let all = self.health.all_health().await?;
        Ok(all.into_iter().map(|(tenant, sink, health)| ((tenant, sink), health)).collect())
    }
}
