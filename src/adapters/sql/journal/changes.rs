//! The statement for each kind of change.

use crate::{
    adapters::sql::{query::Query, session::Session},
    domain::{digest::Digest, json::to_text, name::TenantName},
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
        Change::Pins(upstream, pins) => {
            let record = to_text(pins);
            Query::new(
                "INSERT INTO pins (tenant, upstream, digest, record) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (tenant, upstream) DO UPDATE SET digest = $3, record = $4",
            )
            .bind(tenant)
            .bind(upstream.as_str())
            .bind(Digest::of(&record).to_string())
            .bind(record)
        }
        Change::Policy(policy) => {
            Query::new("UPDATE tenants SET policy = $2 WHERE name = $1").bind(tenant).bind(policy.to_string())
        }
        Change::Use(quota, now) => {
            let of_quota = |sql| Query::new(sql).bind(quota.connection.to_string()).bind(quota.counter.as_str());
            let forget = of_quota("DELETE FROM quota_uses WHERE connection = $1 AND counter = $2 AND at <= $3");
            session.execute(forget.bind(now.minus(quota.window))).await?;
            of_quota(
                "INSERT INTO quota_uses (connection, counter, at, tenant) SELECT $1, $2, $3, $4
                 WHERE (SELECT count(*) FROM quota_uses WHERE connection = $1 AND counter = $2) < $5",
            )
            .bind(*now)
            .bind(tenant)
            .bind(quota.limit)
        }
    };
    match session.execute(query).await? {
        0 => Err(CommitError::Conflict),
        _ => Ok(()),
    }
}
