//! Copying SQLite to Postgres. Tables and columns are read from the schema, so none can be forgotten.
//! The note index is left behind: it rebuilds itself.

use std::time::Duration;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, SqlError, SqlSession};
use crate::domain::primitives::Time;
use crate::ports::{Result, Unavailable};

/// A page ends at this many rows, or once it has this many bytes.
const PAGE_ROWS: u32 = 2000;
const PAGE_BYTES: u32 = 8 << 20;
const TIMEOUT: Duration = Duration::from_secs(300);

impl Database {
    /// Copies everything or nothing, then seals this database so that the ledgers cannot fork.
    /// `progress` is told the rows copied so far and the total.
    pub async fn copy_to(
        &self,
        target: &Self,
        now: Time,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<u64> {
        if self.writes.is_postgres() {
            return Err(Unavailable::new(
                "`db copy` reads from SQLite, and this install is on Postgres",
            ));
        }
        if !target.writes.is_postgres() {
            return Err(Unavailable::new("`db copy` writes to Postgres: give a postgres:// URL"));
        }
        // If the install is yet to be made, that needs the one connection that is taken next.
        self.install().await?;
        let mut source = self.writes.session().await?;
        source.time_limit = TIMEOUT;
        source.begin().await?;
        self.install().await?.require_usable()?;
        let tables = tables(&mut source).await?;
        let total = tables.iter().map(|table| table.rows).sum();

        let mut destination = target.writes.session().await?;
        destination.time_limit = TIMEOUT;
        destination.begin().await?;
        claim_empty(&mut destination, &tables).await?;
        let mut copied = 0;
        for table in &tables {
            let mut after = i64::MIN;
            while let Some((last, page)) = table.page(&mut source, after).await? {
                copied += table.insert(&mut destination, page).await?;
                after = last;
                progress(copied, total);
            }
        }
        if copied != total {
            return Err(Unavailable(format!(
                "only {copied} of {total} rows arrived; nothing was kept"
            )));
        }

        // The new version sends a running server to look at the seal.
        source.execute(Query::new("UPDATE install SET sealed_at = $1").bind(now)).await?;
        source
            .execute(Query::new("UPDATE tenants SET authority_version = authority_version + 1"))
            .await?;
        destination.commit().await?;
        source.commit().await.map_err(|cause| {
            Unavailable(format!(
                "the copy is whole, but its source is not sealed and must not be used: {cause}"
            ))
        })?;
        Ok(copied)
    }
}

struct TableToCopy {
    name: String,
    /// An expression that gives a row as JSON, in the form that Postgres reads.
    as_json: String,
    rows: u64,
}

async fn tables(source: &mut SqlSession) -> Result<Vec<TableToCopy>, SqlError> {
    let query = Query::new(
        r"SELECT t.name, 'json_object(' || string_agg(format(
                     iif(c.type = 'BYTEA', '%Q, iif(%s IS NULL, NULL, ''\x'' || hex(%s))', '%Q, %s'),
                     c.name, c.name, c.name), ', ') || ')'
          FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
          WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB '_*'
          GROUP BY t.name",
    );
    let mut tables = Vec::new();
    for (name, as_json) in source.all::<(String, String)>(query).await? {
        tables.push(TableToCopy { rows: count(source, &name).await?, name, as_json });
    }
    Ok(tables)
}

async fn count(session: &mut SqlSession, table: &str) -> Result<u64, SqlError> {
    let query = Query::assembled(format!("SELECT count(*) FROM {table}"));
    Ok(session.first::<(i64,)>(query).await?.map_or(0, |(rows,)| rows.unsigned_abs()))
}

/// A database that was only opened, by `check` say, has an identity but no history.
async fn claim_empty(destination: &mut SqlSession, tables: &[TableToCopy]) -> Result<()> {
    destination
        .execute(Query::new("SET LOCAL idle_in_transaction_session_timeout = '5min'"))
        .await?;
    destination.execute(Query::new("LOCK TABLE ledger")).await?;
    if count(destination, "ledger").await? > 0 {
        return Err(Unavailable::new(
            "the target is not empty: it already holds a ledger. Copy into a new database",
        ));
    }
    for table in tables {
        destination.execute(Query::assembled(format!("DELETE FROM {}", table.name))).await?;
    }
    Ok(())
}

impl TableToCopy {
    /// The rows after the row id `after` as a JSON array, and the last one's id.
    async fn page(
        &self,
        source: &mut SqlSession,
        after: i64,
    ) -> Result<Option<(i64, String)>, SqlError> {
        let Self { name, as_json, .. } = self;
        let query = Query::assembled(format!(
            "WITH RECURSIVE page (id, record, rows, bytes) AS (
                 SELECT $1, NULL, 0, 0
                 UNION ALL
                 SELECT next.rowid, (SELECT {as_json} FROM {name} WHERE rowid = next.rowid),
                        page.rows + 1, page.bytes + coalesce(length(page.record), 0)
                 FROM page JOIN {name} AS next
                   ON next.rowid = (SELECT min(rowid) FROM {name} WHERE rowid > page.id)
                 WHERE page.rows < {PAGE_ROWS} AND page.bytes < {PAGE_BYTES})
             SELECT max(id), '[' || string_agg(record, ',') || ']' FROM page"
        ));
        let page: Option<(i64, Option<String>)> = source.first(query.bind(after)).await?;
        Ok(page.and_then(|(last, rows)| Some((last, rows?))))
    }

    async fn insert(&self, destination: &mut SqlSession, page: String) -> Result<u64, SqlError> {
        let name = &self.name;
        let insert = format!(
            "INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, $1::json)"
        );
        destination.execute(Query::assembled(insert).bind(page)).await
    }
}
