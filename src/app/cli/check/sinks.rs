use std::collections::HashSet;

use futures_util::future::join_all;

use super::report::{CheckReport, of_tenant};
use crate::app::compose::Backends;

/// Tries them all at once, and one that several tenants share only once.
pub async fn probe(backends: &Backends, report: &mut CheckReport) -> anyhow::Result<()> {
    let (mut tried, mut probes) = (HashSet::new(), Vec::new());
    for (tenant, config) in &backends.config.tenants {
        for (name, sink) in &config.sinks {
            if tried.insert((name, sink.kind, sink.settings.fingerprint())) {
                let finding = async move {
                    backends.route(tenant, name, sink)?.sink.probe().await?;
                    anyhow::Ok(format!("{}, ready for entries", sink.kind))
                };
                let subject = format!("sink {name}{}", of_tenant(tenant));
                probes.push(async move { (subject, finding.await) });
            }
        }
    }
    let check_results = join_all(probes).await;
    check_results.into_iter().try_for_each(|(subject, finding)| report.add(&subject, finding))
}
