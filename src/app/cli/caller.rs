//! How a command puts itself in an agent's place.

use crate::{
    app::compose::Backends,
    domain::{
        caller::Caller,
        connection::Standing,
        name::{ConnectionName, Principal, TenantName},
    },
};

/// The connection as a request would find it now, or why that request would get 401.
pub async fn admit(
    backends: &Backends,
    tenant: &TenantName,
    name: &ConnectionName,
) -> anyhow::Result<Result<Caller, String>> {
    let (_, roster) = backends.connections(tenant, Principal::command_line()).roster().await?;
    let connection = roster.find_even_if_revoked(name)?;
    let now = backends.records.clock.now();
    let authority = backends.records.authority.by_credential(&connection.credential).await?;
    let caller = authority.and_then(|found| Caller::admit(found, &backends.config.zones, now));
    Ok(caller.ok_or_else(|| match (connection.standing(now), &connection.owner) {
        (Standing::Live, Some(owner)) => format!("the connection has a disabled owner, `{owner}`"),
        (standing, _) => format!("the connection is {standing}"),
    }))
}
