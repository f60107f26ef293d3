//! Compares the servers that run on this database with each other, and with this config.

use std::collections::BTreeSet;

use super::report::CheckReport;
use crate::app::cli::output;
use crate::app::compose::Backends;
use crate::app::config::DatabaseLocation;
use crate::domain::notes::{ReplicaMismatch, ReplicaReport, mismatches};

pub async fn compare(backends: &Backends, report: &mut CheckReport) -> anyhow::Result<()> {
    let brains = backends
        .config
        .tenants
        .keys()
        .filter_map(|name| Some((name.clone(), backends.brain(name).ok()?)));
    let replica = backends.replica(brains.collect());
    let (ours, running) = (replica.views().await, replica.running(None).await?);
    let against = |one: &ReplicaReport| {
        Vec::from_iter(running.iter().flat_map(|other| mismatches(one, other)))
    };
    let among: BTreeSet<_> = running.iter().flat_map(against).collect();
    for found in &among {
        report.add("replicas", Err(anyhow::anyhow!("running servers disagree: {found}")))?;
    }
    for found in BTreeSet::from_iter(against(&ours)).difference(&among) {
        let differs = format!("this config differs from a running server's: {found}");
        match (found, matches!(backends.config.database, DatabaseLocation::Postgres(_))) {
            (ReplicaMismatch::Location(_), true) => {
                report.add("replicas", Err(anyhow::anyhow!(differs)))?
            }
            // It may be an edit that is checked before its reload.
            _ => output::warning(format!("{differs}. If you have just edited it, reload")),
        }
    }
    Ok(())
}
