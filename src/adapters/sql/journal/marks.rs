//! The statements that change a connection's marks.

use crate::adapters::sql::engine::Query;
use crate::domain::access::Mark;
use crate::domain::primitives::{ConnectionId, TenantName, Time};

pub fn set(tenant: &TenantName, connection: ConnectionId, mark: &Mark, lapse_at: Time) -> Query {
    let sql = "INSERT INTO marks (tenant, connection, kind, lapse_at, record)
               VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
    about(sql, tenant, connection).bind(mark.kind.to_string()).bind(lapse_at).bind_json(mark)
}

pub fn renew(tenant: &TenantName, connection: ConnectionId, lapse_at: Time) -> Query {
    let sql =
        "UPDATE marks SET lapse_at = $3 WHERE tenant = $1 AND connection = $2 AND lapse_at < $3";
    about(sql, tenant, connection).bind(lapse_at)
}

pub fn expire(tenant: &TenantName, connection: ConnectionId, now: Time) -> Query {
    let sql = "DELETE FROM marks WHERE tenant = $1 AND connection = $2
               AND (SELECT max(lapse_at) FROM marks WHERE connection = $2) <= $3";
    about(sql, tenant, connection).bind(now)
}

pub fn lift(tenant: &TenantName, connection: ConnectionId) -> Query {
    about("DELETE FROM marks WHERE tenant = $1 AND connection = $2", tenant, connection)
}

fn about(sql: &'static str, tenant: &TenantName, connection: ConnectionId) -> Query {
    Query::new(sql).bind(tenant).bind(connection.to_string())
}
