use std::{collections::HashMap, sync::Arc};

use tokio::sync::watch;

use crate::app::stores::Stores;
use crate::domain::primitives::{SinkName, TenantName};
use crate::domain::sinks::{
    SinkAudience, SinkFilter, SinkHealth, SinkStart, SinkStatus, cursor_of,
};
use crate::ports::Result;
use crate::ports::external::Sink;
use crate::ports::store::{LeaseProvider, SinkHealthStore};

/// The way from one tenant's ledger to one sink.
pub struct SinkRoute {
    pub tenant: TenantName,
    pub name: SinkName,
    pub kind: &'static str,
    pub audience: SinkAudience,
    pub selection: SinkFilter,
    pub start: SinkStart,
    pub sink: Arc<dyn Sink>,
}

pub struct SinkDelivery {
    pub(super) stores: Stores,
    pub(super) health: Arc<dyn SinkHealthStore>,
    pub(super) leases: Arc<dyn LeaseProvider>,
    pub(super) routes: watch::Sender<Vec<Arc<SinkRoute>>>,
}

impl SinkRoute {
    pub(super) fn cursor(&self) -> String {
        cursor_of(&self.name)
    }

    fn first_index(&self, ledger_size: u64) -> u64 {
        match self.start {
            SinkStart::Beginning => 0,
            SinkStart::Now => ledger_size,
        }
    }
}

impl SinkDelivery {
    pub fn new(
        stores: Stores,
        health: Arc<dyn SinkHealthStore>,
        leases: Arc<dyn LeaseProvider>,
    ) -> Self {
        Self { stores, health, leases, routes: watch::Sender::default() }
    }

    /// Gives each new route its cursor, which fixes what `now` means.
    pub async fn register(&self, routes: &[Arc<SinkRoute>]) -> Result<()> {
        let (ledger, sizes) = (&self.stores.ledger, self.sizes().await?);
        for route in routes {
            if ledger.cursor(&route.tenant, &route.cursor()).await?.is_none() {
                let first = route.first_index(sizes.get(&route.tenant).copied().unwrap_or(0));
                ledger.advance_cursor(&route.tenant, &route.cursor(), first).await?;
            }
        }
        Ok(())
    }

    /// Replaces the routes. One that was there before is not interrupted.
    pub fn reroute(&self, routes: Vec<Arc<SinkRoute>>) {
        self.routes.send_replace(routes);
    }

    /// Of one tenant's routes, or of all. They come from the database, so they hold whichever
    /// process delivers.
    pub async fn statuses(&self, of: Option<&TenantName>) -> Result<Vec<SinkStatus>> {
        let mut routes = self.routes.borrow().clone();
        routes.retain(|route| of.is_none_or(|tenant| route.tenant == *tenant));
        if routes.is_empty() {
            return Ok(Vec::new());
        }
        let (sizes, mut healths) = (self.sizes().await?, self.healths().await?);
        let mut cursors = self.stores.ledger.cursors().await?;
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
                was_reached: health.has_accepted || health.checkpointed > 0,
                last_error: health.last_error(),
                failing_since: health.failure.map(|failure| failure.since),
            });
        }
        Ok(statuses)
    }

    pub(super) async fn sizes(&self) -> Result<HashMap<TenantName, u64>> {
        Ok(self.stores.ledger.sizes().await?.into_iter().collect())
    }

    pub(super) async fn healths(&self) -> Result<HashMap<(TenantName, SinkName), SinkHealth>> {
        let all = self.health.all_health().await?;
        Ok(all.into_iter().map(|(tenant, sink, health)| ((tenant, sink), health)).collect())
    }
}
