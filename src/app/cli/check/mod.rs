mod brain;
mod issuers;
mod replicas;
mod sinks;
mod upstreams;

use anyhow::ensure;
use futures_util::future::try_join_all;

use self::upstreams::Survey;
use super::{output, serve};
use crate::{
    app::{compose::Backends, config::DatabaseLocation, receipts},
    domain::{name::TenantName, visible::visible},
};

/// Tries everything, so that one run shows all that there is to fix.
pub async fn run(backends: &Backends) -> anyhow::Result<()> {
    let (config, mut report) = (&backends.config, Report::default());
    let file = config.file.as_ref().map(|file| file.display().to_string());
    report.add("config", Ok(file.unwrap_or_else(|| "no file, so the defaults hold".to_owned())))?;
    report.add("database", database(backends))?;
    report.add("signing key", signing_key(backends).await)?;
    report.add("credentials", credentials(backends).await)?;
    for (name, tenant) in &config.tenants {
        if let Some(config) = &tenant.brain {
            let subject = format!("brain{}", of_tenant(name));
            report.add(&subject, brain::survey(&subject, config, backends.brain(name)).await)?;
        }
    }
    replicas::compare(backends, &mut report).await?;
    let surveys = config.tenants.iter().map(|(name, tenant)| Survey::take(backends, name, tenant));
    let surveys = try_join_all(surveys).await?;
    surveys.iter().try_for_each(|survey| survey.report(&mut report))?;
    config.exposures().iter().for_each(output::warning);
    upstreams::warn_of_idle_bindings(&surveys);
    issuers::probe(backends, &mut report).await?;
    sinks::probe(backends, &mut report).await?;
    ensure!(report.failures == 0, "{} of the checks failed", report.failures);
    Ok(())
}

fn of_tenant(name: &TenantName) -> String {
    if *name == TenantName::default() { String::new() } else { format!(" of {name}") }
}

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn add(&mut self, subject: &str, finding: anyhow::Result<String>) -> anyhow::Result<()> {
        match finding {
            Ok(state) => output::line(format!("ok    {subject}: {state}")),
            Err(fault) => {
                self.failures += 1;
                eprintln!("FAIL  {subject}: {}", visible(&format!("{fault:#}")));
                Ok(())
            }
        }
    }
}

fn database(backends: &Backends) -> anyhow::Result<String> {
    backends.install.require_usable()?;
    Ok(match &backends.config.database {
        DatabaseLocation::Sqlite(file) => format!("SQLite at {}", file.display()),
        DatabaseLocation::Postgres(_) => "Postgres".to_owned(),
    })
}

async fn signing_key(backends: &Backends) -> anyhow::Result<String> {
    let records = &backends.records;
    // A check must not choose the install's key.
    if records.checkpoints.identity().await?.key.is_none() {
        records.signer.public_key().await?;
        return Ok("none in use yet; `doorward serve` will settle it".to_owned());
    }
    Ok(receipts::require_signer(records).await?.to_string())
}

async fn credentials(backends: &Backends) -> anyhow::Result<String> {
    if serve::has_credential(backends).await? {
        return Ok("see `doorward connection list`".to_owned());
    }
    ensure!(backends.config.is_local(), serve::NO_CREDENTIAL);
    Ok("none yet; `doorward serve` will print a first key".to_owned())
}
