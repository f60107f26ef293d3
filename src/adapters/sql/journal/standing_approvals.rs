//! The statements for standing approvals. A use is one conditional increment, so that racing calls
//! neither miscount nor have to be decided again.

use crate::adapters::sql::engine::{Query, SqlError, SqlSession};
use crate::domain::approvals::StandingApproval;
use crate::domain::primitives::{ApprovalId, TenantName, Time};

pub async fn add(
    session: &mut SqlSession,
    tenant: &TenantName,
    standing: &StandingApproval,
) -> Result<Query, SqlError> {
    let forget = Query::new("DELETE FROM standing_approvals WHERE tenant = $1 AND ends_at <= $2");
    session.execute(forget.bind(tenant).bind(standing.given_at)).await?;
    let add = Query::new(
        "INSERT INTO standing_approvals (tenant, id, connection, ends_at, calls, used, record)
         VALUES ($1, $2, $3, $4, $5, 0, $6)",
    );
    let add = add.bind(tenant).bind(standing.id.to_string()).bind(standing.connection.to_string());
    Ok(add
        .bind(standing.ends_at)
        .bind(standing.calls.map_or(i64::MAX, i64::from))
        .bind_json(standing))
}

pub fn count_uses(tenant: &TenantName, id: ApprovalId, now: Time, uses: u32) -> Query {
    let query = Query::new(
        "UPDATE standing_approvals SET used = used + $4
         WHERE tenant = $1 AND id = $2 AND used + $4 <= calls AND ends_at > $3",
    );
    query.bind(tenant).bind(id.to_string()).bind(now).bind(uses)
}

pub fn return_use(tenant: &TenantName, id: ApprovalId) -> Query {
    let query = "UPDATE standing_approvals SET used = used - 1 WHERE tenant = $1 AND id = $2";
    Query::new(query).bind(tenant).bind(id.to_string())
}

pub fn withdraw(tenant: &TenantName, standing: &StandingApproval) -> Query {
    let query = Query::new(
        "UPDATE standing_approvals SET calls = 0, record = $3
         WHERE tenant = $1 AND id = $2 AND calls > 0",
    );
    query.bind(tenant).bind(standing.id.to_string()).bind_json(standing)
}
