//! How a command puts itself in an agent's place.

use crate::app::compose::Backends;
use crate::domain::identity::{Caller, ConnectionStatus};
use crate::domain::primitives::{ConnectionName, Principal, TenantName};

/// The connection as a request would find it now, or why that request would get 401.
pub async fn admit(
    backends: &Backends,
    tenant: &TenantName,
    name: &ConnectionName,
) -> anyhow::Result<Result<Caller, String>> {
    let (_, list) = backends.connections(tenant, Principal::command_line()).list().await?;
    let connection = list.find_even_if_revoked(name)?;
    let now = backends.stores.clock.now();
    let snapshot = backends.stores.identity.by_credential(&connection.credential).await?;
    let snapshot = snapshot.map(|found| found.without_lapsed_marks(now));
    let caller = snapshot.and_then(|found| Caller::admit(found, &backends.config.zones, now));
    Ok(caller.ok_or_else(|| match (connection.status(now), &connection.owner) {
        (ConnectionStatus::Live, Some(owner)) => {
            format!("the connection has a disabled owner, `{owner}`")
        }
        (status, _) => format!("the connection is {status}"),
    }))
}
