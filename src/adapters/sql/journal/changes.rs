//! The statement for each kind of change.

use crate::{
    adapters::sql::{query::Query, session::Session},
    domain::name::TenantName,
    ports::journal::{Change, CommitError},
};

/// Runs inside the writer's transaction, under the tenant's lock.
pub async fn apply(
    session: &mut Session,
    tenant: &TenantName,
    change: &Change,
) -> Result<(), CommitError> {
    let query = match change {
        Change::Connection(connection) => Query::new(
            "INSERT INTO connections (tenant, id, credential, record) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id) DO UPDATE SET credential = $3, record = $4 WHERE connections.tenant = $1",
        )
        .bind(tenant)
        .bind(connection.id.to_string())
        .bind(&connection.credential)
        .bind_json(connection),
    };
    match session.execute(query).await? {
        0 => Err(CommitError::Conflict),
        _ => Ok(()),
    }
}
