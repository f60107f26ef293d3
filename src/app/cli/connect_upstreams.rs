//! How a command reaches an upstream: once, briefly, and leaving no child behind.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::join_all;

use super::output;
use crate::app::compose::Backends;
use crate::app::tenants::Tenant;
use crate::domain::primitives::TenantName;
use crate::domain::tools::upstream::UpstreamCatalog;
use crate::ports::tools::Upstream;

/// Long enough for `npx` to fetch a server.
const TIMEOUT: Duration = Duration::from_secs(20);

/// The tenant, after trying each upstream that has never been seen, or with `refresh` all of them.
pub async fn tenant(
    backends: &Backends,
    name: &TenantName,
    refresh: bool,
) -> anyhow::Result<Tenant> {
    let tenant = backends.tenant(name)?;
    let seen = backends.stores.identity.pin_digests(name).await?;
    let upstreams = tenant.settings.upstreams.iter();
    let due = upstreams.filter(|upstream| refresh || !seen.contains_key(&upstream.mount.upstream));
    let pinning = backends.pins(&tenant);
    join_all(due.map(async |upstream| {
        let contact = async { Ok(pinning.first_contact(upstream).await?) };
        if let Err(cause) = during(&*upstream.link, contact).await {
            let name = &upstream.mount.upstream;
            output::warning(format!("cannot read the tools of `{name}`: {cause:#}"));
        }
    }))
    .await;
    Ok(tenant)
}

/// Keeps the upstream connected while `work` runs.
pub async fn during<T>(
    link: &dyn Upstream,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    tokio::select! {
        () = link.supervise() => bail!("its connection ended"),
        done = tokio::time::timeout(TIMEOUT, work) => {
            done.ok().with_context(|| format!("it did not answer within {}s", TIMEOUT.as_secs()))?
        }
    }
}

pub async fn catalog(link: &dyn Upstream) -> anyhow::Result<Arc<UpstreamCatalog>> {
    let mut status = link.status();
    let tried = async { Ok(status.wait_for(|status| status.was_tried()).await?.clone()) };
    let status = during(link, tried).await?;
    match status.fault {
        Some(fault) => Err(fault.into()),
        None => status.catalog.context("it listed nothing"),
    }
}
