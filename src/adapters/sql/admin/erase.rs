//! Erasing one tenant. Tables are read from the schema, so none can be forgotten.

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, SqlPool};
use crate::adapters::sql::journal::WalEraser;
use crate::domain::primitives::{TenantName, Time};
use crate::ports::Result;

/// So that other tenants' commits come between.
const ROWS_PER_STEP: u32 = 500;

impl Database {
    /// Each table that holds rows of the tenant, with how many.
    pub async fn rows_of(&self, tenant: &TenantName) -> Result<Vec<(String, u32)>> {
        let mut all = Vec::new();
        for (pool, table) in self.tenant_tables().await? {
            let query = Query::assembled(format!("SELECT count(*) FROM {table} WHERE tenant = $1"));
            let mut session = pool.session().await?;
            session.time_limit = self.index.time_limit;
            let (rows,): (i64,) = session.first(query.bind(tenant)).await?.unwrap_or_default();
            all.extend((rows > 0).then(|| (table, rows.try_into().unwrap_or(u32::MAX))));
        }
        Ok(all)
    }

    /// Its name alone stays. If this is interrupted, it can be run again.
    pub async fn erase(
        &self,
        tenant: &TenantName,
        now: Time,
        mut progress: impl FnMut(u64),
    ) -> Result<()> {
        for (pool, table) in self.tenant_tables().await? {
            let id = if pool.is_postgres() { "ctid" } else { "rowid" };
            // From its end, so that what is left of it has no gap.
            let order = if table == "ledger" { "ORDER BY idx DESC" } else { "" };
            let chosen =
                format!("SELECT {id} FROM {table} WHERE tenant = $1 {order} LIMIT {ROWS_PER_STEP}");
            let chosen = if pool.is_postgres() {
                format!("= ANY(ARRAY({chosen}))")
            } else {
                format!("IN ({chosen})")
            };
            loop {
                let mut session = pool.session().await?;
                session.time_limit = self.index.time_limit;
                session.begin().await?;
                if table == "ledger" {
                    let mark = Query::new(
                        "UPDATE tenants SET policy = NULL, pruned_below = 0, authority_version = authority_version + 1,
                             erased_at = CASE WHEN erased_at < $2 THEN $2 ELSE erased_at + 1 END
                         WHERE name = $1",
                    );
                    session.execute(mark.bind(tenant).bind(now)).await?;
                }
                let delete = Query::assembled(format!("DELETE FROM {table} WHERE {id} {chosen}"));
                let erased = session.execute(delete.bind(tenant)).await?;
                session.commit().await?;
                progress(erased);
                if erased < ROWS_PER_STEP.into() {
                    break;
                }
            }
        }
        if !self.writes.is_postgres() {
            // The index is written with no thought of erasure, and keeps deleted words until it is rebuilt.
            for sql in ["INSERT INTO note_tokens (note_tokens) VALUES ('optimize')", "VACUUM"] {
                self.index_writes.execute(Query::new(sql)).await?;
            }
            for pool in [&self.index_writes, &self.writes] {
                let mut session = pool.session().await?;
                WalEraser::new(pool.clone()).erase(&mut session).await;
            }
        }
        Ok(())
    }

    /// The credentials come first, so that nothing new is let in meanwhile.
    async fn tenant_tables(&self) -> Result<Vec<(&SqlPool, String)>> {
        let pools = [&self.writes]
            .into_iter()
            .chain((!self.writes.is_postgres()).then_some(&self.index_writes));
        let mut all = Vec::new();
        for pool in pools {
            let query = Query::either(
                "SELECT t.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
                 WHERE t.type = 'table' AND c.name = 'tenant'",
                "SELECT table_name::text FROM information_schema.columns
                 WHERE table_schema = current_schema() AND column_name = 'tenant'",
            );
            all.extend(
                pool.all::<(String,)>(query).await?.into_iter().map(|(table,)| (pool, table)),
            );
        }
        all.sort_by_key(|(_, table)| {
            (!matches!(&**table, "connections" | "users"), table != "ledger", table.clone())
        });
        Ok(all)
    }
}
