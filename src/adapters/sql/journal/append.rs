//! Adding entries to the ledger in one statement.

use std::borrow::Cow;

use crate::adapters::sql::engine::{Query, STATE_SCHEMA, SqlError, SqlSession};
use crate::domain::access::AuthorityVersion;
use crate::domain::ledger::{Event, LedgerHead, LedgerRow};
use crate::domain::primitives::{TenantName, Time};

/// The rows go in only while the tenant has the version, and the ledger the last entry, that they
/// were made for, and while the database is not fenced off. If another writer has appended since,
/// the primary key refuses them, or else those rows have been pruned.
///
/// With the version inside an `EXISTS`, SQLite would plan the statement anew on each run.
macro_rules! insert {
    ($columns:literal, $lock:literal) => {
        concat!(
            "INSERT INTO ledger (tenant, idx, call, event, line, hashes) SELECT $1, ",
            $columns,
            " WHERE $3 = (SELECT authority_version FROM tenants WHERE name = $1 AND pruned_below <= $4 ",
            $lock,
            ") AND $6 = (SELECT max(version) FROM _sqlx_migrations)
            AND (SELECT rolled_back_at FROM install) IS NULL
            AND ($4 = 0 OR EXISTS (
                SELECT 1 FROM ledger WHERE tenant = $1 AND idx = $4 - 1 AND substr(hashes, 1, 32) = $5))"
        )
    };
}

const SQLITE: &str = insert!(
    "value->>'i', value->>'c', value->>'e', CAST(value->>'l' AS BLOB), unhex(value->>'h')
     FROM jsonb_each($2)",
    ""
);
const POSTGRES: &str = insert!(
    "i, c, e, convert_to(l, 'UTF8'), decode(h, 'hex')
     FROM json_to_recordset($2::json) AS item(i bigint, c text, e text, l text, h text)",
    "FOR NO KEY UPDATE"
);

#[derive(serde::Serialize)]
struct LedgerInsertRow<'a> {
    i: u64,
    c: Option<&'a str>,
    e: &'a str,
    l: Cow<'a, str>,
    h: String,
}

/// Returns the new head, or `None` if `version` or `head` no longer stands and nothing was written.
pub async fn append(
    session: &mut SqlSession,
    tenant: &TenantName,
    (version, head): (AuthorityVersion, &LedgerHead),
    now: Time,
    events: &[&Event],
) -> Result<Option<LedgerHead>, SqlError> {
    if events.is_empty() {
        return Ok(Some(head.clone()));
    }
    let (query, extended) = statement(tenant, (version, head), now, events);
    Ok((session.execute_queued(query).await? > 0).then_some(extended))
}

/// With the head that it makes, if it changes any row.
pub fn statement(
    tenant: &TenantName,
    (version, head): (AuthorityVersion, &LedgerHead),
    now: Time,
    events: &[&Event],
) -> (Query, LedgerHead) {
    let mut extended = head.clone();
    let rows: Vec<LedgerRow> =
        events.iter().map(|event| extended.append(tenant, now, (*event).clone())).collect();
    let packed = rows.iter().map(|row| LedgerInsertRow {
        i: row.index,
        c: row.key.about.as_deref(),
        e: &row.key.part,
        l: String::from_utf8_lossy(&row.line),
        h: hex::encode(&row.hashes),
    });
    let query = Query::either(SQLITE, POSTGRES)
        .bind(tenant)
        .bind_json(&packed.collect::<Vec<_>>())
        .bind(version.0)
        .bind(head.size())
        .bind(&head.last_hash())
        .bind(STATE_SCHEMA);
    (query, extended)
}
