//! Adding entries to the ledger.

use crate::adapters::sql::engine::{Query, STATE_SCHEMA, SqlError, SqlPool, SqlSession, SqlValue};
use crate::domain::access::AuthorityVersion;
use crate::domain::ledger::{Event, LedgerHead, LedgerRow};
use crate::domain::primitives::{Digest, TenantName, Time};

/// Rows go in only while the tenant has the version, and the ledger the last entry, that they were
/// made for, and while the database is not fenced off.
macro_rules! if_unchanged {
    ($before:literal, $lock:literal) => {
        concat!(
            $before,
            " $2 = (SELECT authority_version FROM tenants WHERE name = $1 AND pruned_below <= $3 ",
            $lock,
            ") AND $5 = (SELECT max(version) FROM _sqlx_migrations)
            AND (SELECT rolled_back_at FROM install) IS NULL
            AND ($3 = 0 OR EXISTS (
                SELECT 1 FROM ledger WHERE tenant = $1 AND idx = $3 - 1 AND substr(hashes, 1, 32) = $4))"
        )
    };
}

const SQLITE_CHECK: &str = if_unchanged!(
    "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM ledger WHERE tenant = $1 AND idx = $3) AND",
    ""
);
const SQLITE_INSERT: &str =
    "INSERT INTO ledger (tenant, idx, call, event, line, hashes) VALUES ($1, $2, $3, $4, $5, $6)";
/// If another writer has appended since, the primary key refuses the rows.
const POSTGRES_INSERT: &str = if_unchanged!(
    "INSERT INTO ledger (tenant, idx, call, event, line, hashes)
     SELECT $1, $3 + number - 1, call, event, line, hashes
     FROM unnest($6::text[], $7::text[], $8::bytea[], $9::bytea[])
         WITH ORDINALITY AS item(call, event, line, hashes, number) WHERE",
    "FOR NO KEY UPDATE"
);

/// A row's index and hashes.
pub type TailRow = (i64, Vec<u8>);

/// New rows, with the state that they were made for.
pub struct LedgerAppend {
    tenant: TenantName,
    version: AuthorityVersion,
    size: u64,
    last_hash: Digest,
    rows: Vec<LedgerRow>,
}

impl LedgerAppend {
    /// With the head that it makes.
    pub fn new(
        tenant: &TenantName,
        (version, head): (AuthorityVersion, &LedgerHead),
        now: Time,
        events: &[&Event],
    ) -> (Self, LedgerHead) {
        let (size, last_hash, mut extended) = (head.size(), head.last_hash(), head.clone());
        let rows =
            events.iter().map(|event| extended.append(tenant, now, (*event).clone())).collect();
        (Self { tenant: tenant.clone(), version, size, last_hash, rows }, extended)
    }

    /// False if the version or the head no longer stands, and nothing was written. On SQLite the
    /// session must be in a transaction.
    pub async fn run(self, session: &mut SqlSession) -> Result<bool, SqlError> {
        if self.rows.is_empty() {
            return Ok(true);
        }
        if session.is_postgres() {
            let (query, hashes) = self.with_arrays(POSTGRES_INSERT);
            return Ok(session.execute(query.bind(hashes)).await? > 0);
        }
        if session.first::<()>(self.with_state(SQLITE_CHECK)).await?.is_none() {
            return Ok(false);
        }
        for LedgerRow { index, key, line, hashes } in self.rows {
            let insert = Query::new(SQLITE_INSERT).bind(&self.tenant).bind(index);
            session.execute(insert.bind(key.about).bind(key.part).bind(line).bind(hashes)).await?;
        }
        Ok(true)
    }

    /// Has Postgres chain the rows to whatever other replicas have added, in one round trip. Returns
    /// the rows from the last one known on, or none if nothing was written.
    pub async fn run_after_others(self, pool: &SqlPool) -> Result<Vec<TailRow>, SqlError> {
        let sql = "SELECT * FROM append_after_others($1, $2, $3, $4, $5, $6, $7, $8)";
        pool.all(self.with_arrays(sql).0).await
    }

    fn with_state(&self, sql: &'static str) -> Query {
        let query = Query::new(sql).bind(&self.tenant).bind(self.version.0).bind(self.size);
        query.bind(&self.last_hash).bind(STATE_SCHEMA)
    }

    /// The hashes are left for the caller to bind.
    fn with_arrays(self, sql: &'static str) -> (Query, SqlValue) {
        let query = self.with_state(sql);
        let (calls, events, lines, hashes) = (self.rows.into_iter())
            .map(|row| (row.key.about, Some(row.key.part), row.line, row.hashes))
            .collect();
        let query = query.bind(SqlValue::TextArray(calls)).bind(SqlValue::TextArray(events));
        (query.bind(SqlValue::BytesArray(lines)), SqlValue::BytesArray(hashes))
    }
}
