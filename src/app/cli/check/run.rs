use anyhow::ensure;
use futures_util::future::try_join_all;

use super::report::{CheckReport, of_tenant};
use super::upstreams::UpstreamProbe;
use super::{brain, issuers, replicas, sinks, upstreams};
use crate::app::cli::{output, serve};
use crate::app::compose::Backends;
use crate::app::config::DatabaseLocation;

/// Tries everything, so that one run shows all that there is to fix.
pub async fn run(backends: &Backends) -> anyhow::Result<()> {
    let (config, mut report) = (&backends.config, CheckReport::default());
    let file = config.file.as_ref().map(|file| file.display().to_string());
    report.add("config", Ok(file.unwrap_or_else(|| "no file, so the defaults hold".to_owned())))?;
    report.add("database", database(backends))?;
    report.add("signing key", signing_key(backends).await)?;
    report.add("credentials", credentials(backends).await)?;
    for (name, tenant) in &config.tenants {
        if let Some(config) = &tenant.brain {
            let subject = format!("brain{}", of_tenant(name));
            report.add(&subject, brain::probe(&subject, config, backends.brain(name)).await)?;
        }
    }
    replicas::compare(backends, &mut report).await?;
    let probes =
        config.tenants.iter().map(|(name, tenant)| UpstreamProbe::take(backends, name, tenant));
    let probes = try_join_all(probes).await?;
    probes.iter().try_for_each(|probe| probe.report(&mut report))?;
    config.exposures().iter().for_each(output::warning);
    upstreams::warn_of_unmatched_global_globs(&probes);
    issuers::probe(backends, &mut report).await?;
    sinks::probe(backends, &mut report).await?;
    ensure!(report.failures == 0, "{} of the checks failed", report.failures);
    Ok(())
}

fn database(backends: &Backends) -> anyhow::Result<String> {
    backends.install.require_usable()?;
    Ok(match &backends.config.database {
        DatabaseLocation::Sqlite(file) => format!("SQLite at {}", file.display()),
        DatabaseLocation::Postgres(_) => "Postgres".to_owned(),
    })
}

async fn signing_key(backends: &Backends) -> anyhow::Result<String> {
    let stores = &backends.stores;
    // A check must not choose the install's key.
    if stores.receipts.identity().await?.key.is_none() {
        stores.receipts.probe_signer().await?;
        return Ok("none in use yet; `doorward serve` will settle it".to_owned());
    }
    Ok(stores.receipts.require_signer().await?.to_string())
}

async fn credentials(backends: &Backends) -> anyhow::Result<String> {
    if serve::has_credential(backends).await? {
        return Ok("see `doorward connection list`".to_owned());
    }
    ensure!(backends.config.is_local(), serve::NO_CREDENTIAL);
    Ok("none yet; without one, `doorward serve` will print a first key".to_owned())
}
