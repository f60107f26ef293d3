//! How a command puts itself in an agent's place.

use anyhow::Context;

use crate::app::compose::Backends;
use crate::domain::identity::{Caller, ConnectionStatus};
use crate::domain::primitives::{ConnectionName, Principal, TenantName};

/// The connection as a request would find it now, or why that request would get 401.
pub async fn admit(
    backends: &Backends,
    tenant: &TenantName,
    name: &ConnectionName,
) -> anyhow::Result<Result<Caller, String>> {
    let (_, list) = backends.connections(tenant, Principal::command_line()).named(name).await?;
    let connection = list.find_even_if_revoked(name)?;
    let now = backends.stores.clock.now();
    let snapshot = backends.stores.identity.by_credential(&connection.credential).await?;
    let snapshot =
        snapshot.context("the connection was removed meanwhile")?.without_lapsed_marks(now);
    let why = match (snapshot.status(now), &connection.owner) {
        (ConnectionStatus::Live, Some(owner)) if snapshot.is_orphaned() => {
            format!("the connection has a disabled owner, `{owner}`")
        }
        (ConnectionStatus::Live, _) => "no profile matches the connection's owner".to_owned(),
        (status, _) => format!("the connection is {status}"),
    };
    Ok(Caller::admit(snapshot, &backends.config.admission(), now).ok_or(why))
}
