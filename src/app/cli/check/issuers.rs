use anyhow::ensure;
use futures_util::future::join_all;

use super::report::{CheckReport, of_tenant};
use crate::app::compose::Backends;
use crate::app::config::IssuerConfig;

pub async fn probe(backends: &Backends, report: &mut CheckReport) -> anyhow::Result<()> {
    let issuers = || backends.config.issuers();
    let check_results = join_all(issuers().map(|(_, issuer)| keys(backends, issuer))).await;
    issuers().zip(check_results).try_for_each(|((tenant, issuer), finding)| {
        report.add(&format!("issuer {}{}", issuer.trusted.url, of_tenant(tenant)), finding)
    })
}

async fn keys(backends: &Backends, issuer: &IssuerConfig) -> anyhow::Result<String> {
    let count = backends.jwks_cache(issuer).probe(&issuer.trusted.algorithms).await?;
    ensure!(count > 0, "it publishes no signing key for any of its `algorithms`");
    Ok(crate::app::cli::output::counted(count, "signing key"))
}
