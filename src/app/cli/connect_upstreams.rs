//! How a command reaches an upstream: once, briefly, and leaving no child behind.

use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::join_all;

use super::output;
use crate::app::compose::Backends;
use crate::app::tenants::{MountedUpstream, Tenant};
use crate::domain::primitives::TenantName;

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
        if let Err(cause) = during(upstream, contact).await {
            let name = &upstream.mount.upstream;
            output::warning(format!("cannot read the tools of `{name}`: {cause:#}"));
        }
    }))
    .await;
    Ok(tenant)
}

/// Keeps the upstream connected while `work` runs.
pub async fn during<T>(
    upstream: &MountedUpstream,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    tokio::select! {
        () = upstream.link.supervise() => bail!("its connection ended"),
        done = tokio::time::timeout(TIMEOUT, work) => {
            done.ok().with_context(|| format!("it did not answer within {}s", TIMEOUT.as_secs()))?
        }
    }
}
