//! Compares the servers that run on this database with each other, and with this config.

use std::collections::BTreeSet;

use super::Report;
use crate::{
    app::{cli::output, compose::Backends, config::DatabaseLocation},
    domain::note::location::{Disagreement, Views, disagreements},
};

pub async fn compare(backends: &Backends, report: &mut Report) -> anyhow::Result<()> {
    let brains = backends
        .config
        .tenants
        .keys()
        .filter_map(|name| Some((name.clone(), backends.brain(name).ok()?)));
    let replica = backends.replica(brains.collect());
    let (ours, running) = (replica.views().await, replica.running(None).await?);
    let against =
        |one: &Views| Vec::from_iter(running.iter().flat_map(|other| disagreements(one, other)));
    let among: BTreeSet<_> = running.iter().flat_map(against).collect();
    for found in &among {
        report.add("replicas", Err(anyhow::anyhow!("running servers disagree: {found}")))?;
    }
    for found in BTreeSet::from_iter(against(&ours)).difference(&among) {
        let differs = format!("this config differs from a running server's: {found}");
        match (found, matches!(backends.config.database, DatabaseLocation::Postgres(_))) {
            (Disagreement::Location(_), true) => {
                report.add("replicas", Err(anyhow::anyhow!(differs)))?
            }
            // It may be an edit that is checked before its reload.
            _ => output::warning(format!("{differs}. If you have just edited it, reload")),
        }
    }
    Ok(())
}
