//! The metrics that describe a state, and so are read and not counted.

use std::time::Duration;

use metrics::gauge;

use super::{delivery::Delivery, tenant::Tenant};

const READ_EVERY: Duration = Duration::from_secs(5);

/// Keeps the tenant's gauges current, for as long as this is polled.
pub async fn keep_reading(tenant: &Tenant) {
    loop {
        read_upstreams(tenant);
        read_approvals(tenant).await;
        tokio::time::sleep(READ_EVERY).await;
    }
}

/// The same for the sinks of all tenants.
pub async fn keep_reading_sinks(delivery: &Delivery) {
    loop {
        for sink in delivery.statuses(None).await.unwrap_or_default() {
            let labels = [("tenant", sink.tenant.to_string()), ("sink", sink.name.to_string())];
            gauge!("doorward_sink_lag_entries", &labels).set(sink.lag as f64);
            gauge!("doorward_sink_rejected_lines", &labels).set(sink.rejected as f64);
            gauge!("doorward_sink_up", &labels).set(u8::from(sink.failing_since.is_none()));
        }
        tokio::time::sleep(READ_EVERY).await;
    }
}

fn read_upstreams(tenant: &Tenant) {
    for upstream in &tenant.parts.upstreams {
        let status = upstream.link.status().borrow().clone();
        let is_up = status.catalog.is_some() && status.fault.is_none();
        let (name, source) = (tenant.parts.name.to_string(), upstream.mount.upstream.to_string());
        gauge!("doorward_upstream_up", "tenant" => name, "source" => source).set(u8::from(is_up));
    }
}

async fn read_approvals(tenant: &Tenant) {
    let (records, name) = (&tenant.records, &tenant.parts.name);
    if let Ok(count) = records.approvals.count_all_pending(name, records.clock.now()).await {
        gauge!("doorward_pending_approvals", "tenant" => name.to_string()).set(count);
    }
}
