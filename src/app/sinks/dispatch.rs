//! One process at a time delivers for every sink. It polls the database once for all of them, and
//! gives each a task of its own, so that a dead sink blocks no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use super::delivery::{SinkDelivery, SinkRoute};
use super::delivery_loop::{LedgerProgress, follow};
use crate::domain::primitives::TenantName;
use crate::domain::sinks::SinkOutage;
use crate::ports::Result;
use crate::ports::store::Lease;
use crate::runtime::restarting;

const LEASE: &str = "sinks";
const ASK_FOR_LEASE_EVERY: Duration = Duration::from_secs(1);
const POLL_SIZES_EVERY: Duration = Duration::from_millis(250);
const POLL_HEALTH_EVERY: Duration = Duration::from_secs(5);

struct SinkWorker {
    route: Arc<SinkRoute>,
    progress: watch::Sender<LedgerProgress>,
    task: AbortOnDropHandle<()>,
}

impl SinkDelivery {
    /// Runs for as long as it is polled. With no routes it costs nothing.
    pub async fn run(self: Arc<Self>) {
        let mut routes = self.routes.subscribe();
        while routes.wait_for(|routes| !routes.is_empty()).await.is_ok() {
            match self.leases.acquire(LEASE, Duration::ZERO).await {
                Ok(Some(lease)) => self.lead(lease.into()).await,
                Ok(None) => {}
                Err(cause) => tracing::debug!(%cause, "the sinks must wait for the database"),
            }
            sleep(ASK_FOR_LEASE_EVERY).await;
        }
    }

    async fn lead(self: &Arc<Self>, lease: Arc<dyn Lease>) {
        let mut routes = self.routes.subscribe();
        routes.mark_changed();
        let (mut workers, mut health_due) = (Vec::new(), Instant::now());
        while lease.is_held() {
            if routes.has_changed().unwrap_or(false) {
                let wanted = routes.borrow_and_update().clone();
                workers = self.reconcile_workers(wanted, workers, &lease).await;
            }
            if workers.is_empty() {
                return;
            }
            let mut polled = self.share_sizes(&workers).await;
            if health_due <= Instant::now() {
                health_due = Instant::now() + POLL_HEALTH_EVERY;
                polled = polled.and(self.share_outages(&workers).await);
            }
            if let Err(cause) = polled {
                tracing::debug!(%cause, "the sinks must wait for the database");
            }
            sleep(POLL_SIZES_EVERY).await;
        }
    }

    /// A replaced worker ends before its successor starts, since they share a cursor.
    async fn reconcile_workers(
        self: &Arc<Self>,
        routes: Vec<Arc<SinkRoute>>,
        earlier: Vec<SinkWorker>,
        lease: &Arc<dyn Lease>,
    ) -> Vec<SinkWorker> {
        let mut workers = Vec::new();
        for worker in earlier {
            if routes.iter().any(|route| Arc::ptr_eq(route, &worker.route)) {
                workers.push(worker);
            } else {
                worker.task.abort();
                let _cancelled = worker.task.await;
            }
        }
        for route in routes {
            if !workers.iter().any(|worker| Arc::ptr_eq(&route, &worker.route)) {
                let (progress, watched) = watch::channel(LedgerProgress::default());
                let (delivery, followed, lease) = (self.clone(), route.clone(), lease.clone());
                let task = tokio::spawn(restarting("sink", move || {
                    follow(delivery.clone(), followed.clone(), lease.clone(), watched.clone())
                }));
                workers.push(SinkWorker { route, progress, task: AbortOnDropHandle::new(task) });
            }
        }
        workers
    }

    async fn share_sizes(&self, workers: &[SinkWorker]) -> Result<()> {
        let sizes = self.sizes().await?;
        for SinkWorker { route, progress, .. } in workers {
            let size = sizes.get(&route.tenant).copied().unwrap_or(0);
            progress.send_if_modified(|seen| std::mem::replace(&mut seen.size, size) != size);
        }
        Ok(())
    }

    async fn share_outages(&self, workers: &[SinkWorker]) -> Result<()> {
        let (healths, now) = (self.healths().await?, self.stores.clock.now());
        let mut outages = HashMap::<&TenantName, Vec<SinkOutage>>::new();
        for SinkWorker { route, .. } in workers {
            let health = healths.get(&(route.tenant.clone(), route.name.clone()));
            let outage = health.and_then(|health| health.outage(&route.name, now));
            outages.entry(&route.tenant).or_default().extend(outage);
        }
        for SinkWorker { route, progress, .. } in workers {
            let all = outages.get(&route.tenant).into_iter().flatten();
            let others: Vec<_> = all.filter(|outage| outage.sink != route.name).cloned().collect();
            progress.send_if_modified(|seen| {
                std::mem::replace(&mut seen.outages, others) != seen.outages
            });
        }
        Ok(())
    }
}
