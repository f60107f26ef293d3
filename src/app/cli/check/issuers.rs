use std::collections::BTreeMap;

use anyhow::ensure;
use futures_util::future::join_all;

use super::report::{CheckReport, of_tenant};
use crate::app::cli::output;
use crate::app::compose::Backends;
use crate::app::config::IssuerConfig;
use crate::domain::identity::{Role, User};

pub async fn probe(backends: &Backends, report: &mut CheckReport) -> anyhow::Result<()> {
    for (tenant, sso) in BTreeMap::from_iter(backends.sso()?) {
        let subject = format!("single sign-on at {}{}", sso.policy.issuer, of_tenant(&tenant));
        report.add(&subject, sso.provider.probe().await.map_err(Into::into))?;
        let is_local_owner = |user: &User| {
            user.password_hash.is_some()
                && user.may_own_connections()
                && user.roles.has(Role::Owner)
        };
        if !backends.stores.identity.users(&tenant).await?.iter().any(is_local_owner) {
            output::warning(format!(
                "{subject}: no local owner could get in while the provider is down; make one with `doorward user create NAME --role owner`"
            ));
        }
    }
    let issuers = || backends.config.issuers();
    let check_results = join_all(issuers().map(|(_, issuer)| keys(backends, issuer))).await;
    issuers().zip(check_results).try_for_each(|((tenant, issuer), finding)| {
        report.add(&format!("issuer {}{}", issuer.trusted.url, of_tenant(tenant)), finding)
    })
}

async fn keys(backends: &Backends, issuer: &IssuerConfig) -> anyhow::Result<String> {
    let count = backends.jwks_cache(issuer).probe(&issuer.trusted.algorithms).await?;
    ensure!(count > 0, "it publishes no signing key for any of its `algorithms`");
    Ok(output::counted(count, "signing key"))
}
