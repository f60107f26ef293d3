use anyhow::ensure;
use futures_util::future::join_all;

use super::{Report, of_tenant};
use crate::app::{compose::Backends, config::IssuerConfig};

pub async fn probe(backends: &Backends, report: &mut Report) -> anyhow::Result<()> {
    let issuers = || backends.config.issuers();
    let findings = join_all(issuers().map(|(_, issuer)| keys(backends, issuer))).await;
    issuers().zip(findings).try_for_each(|((tenant, issuer), finding)| {
        report.add(&format!("issuer {}{}", issuer.terms.url, of_tenant(tenant)), finding)
    })
}

async fn keys(backends: &Backends, issuer: &IssuerConfig) -> anyhow::Result<String> {
    let count = backends.keyring(issuer).probe(&issuer.terms.algorithms).await?;
    ensure!(count > 0, "it publishes no signing key for any of its `algorithms`");
    Ok(super::output::counted(count, "signing key"))
}
