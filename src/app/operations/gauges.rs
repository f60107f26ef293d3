//! The metrics that describe a state, and so are read and not counted.

use std::{sync::Arc, time::Duration};

use metrics::gauge;

use crate::app::sinks::SinkDelivery;
use crate::app::stores::Stores;
use crate::app::tenants::Tenant;

const READ_EVERY: Duration = Duration::from_secs(5);

/// A round makes the same few queries, however many tenants there are.
#[derive(Clone)]
pub struct GaugeReader {
    pub stores: Stores,
    pub delivery: Arc<SinkDelivery>,
    pub tenants: Vec<Arc<Tenant>>,
}

impl GaugeReader {
    /// Runs for as long as it is polled.
    pub async fn run_gauge_loop(self) {
        loop {
            self.tenants.iter().for_each(|tenant| read_upstreams(tenant));
            self.read_approvals().await;
            self.read_sinks().await;
            tokio::time::sleep(READ_EVERY).await;
        }
    }

    async fn read_approvals(&self) {
        let Stores { approvals, clock, .. } = &self.stores;
        let Ok(pending) = approvals.pending_by_tenant(clock.now()).await else { return };
        for name in self.tenants.iter().map(|tenant| &tenant.settings.name) {
            let count = pending.get(name).copied().unwrap_or(0);
            gauge!("doorward_pending_approvals", "tenant" => name.to_string()).set(count);
        }
    }

    async fn read_sinks(&self) {
        for sink in self.delivery.statuses(None).await.unwrap_or_default() {
            let labels = [("tenant", sink.tenant.to_string()), ("sink", sink.name.to_string())];
            gauge!("doorward_sink_lag_entries", &labels).set(sink.lag as f64);
            gauge!("doorward_sink_rejected_lines", &labels).set(sink.rejected as f64);
            gauge!("doorward_sink_up", &labels).set(u8::from(sink.failing_since.is_none()));
        }
    }
}

fn read_upstreams(tenant: &Tenant) {
    for upstream in &tenant.settings.upstreams {
        let status = upstream.link.status().borrow().clone();
        let is_up = status.catalog.is_some() && status.fault.is_none();
        let (name, source) =
            (tenant.settings.name.to_string(), upstream.mount.upstream.to_string());
        gauge!("doorward_upstream_up", "tenant" => name, "source" => source).set(u8::from(is_up));
    }
}
