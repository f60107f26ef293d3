use std::{collections::HashMap, ops::Range};

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, SqlError, SqlSession, from_column, over_rows};
use crate::domain::ledger::{LedgerLookupKey, LedgerRow};
use crate::domain::primitives::TenantName;
use crate::ports::Result;
use crate::ports::store::LedgerReader;

#[async_trait]
impl LedgerReader for Database {
    async fn size(&self, tenant: &TenantName) -> Result<u64> {
        Ok(size(&mut self.reads.session().await?, tenant).await?)
    }

    async fn sizes(&self) -> Result<Vec<(TenantName, u64)>> {
        let query = Query::new(
            "SELECT name, (SELECT max(idx) FROM ledger WHERE tenant = name) FROM tenants",
        );
        let rows: Vec<(String, Option<i64>)> = self.reads.all(query).await?;
        let started = rows.iter().filter_map(|(tenant, last)| Some((tenant, (*last)?)));
        started.map(|(tenant, last)| Ok((from_column(tenant)?, last.unsigned_abs() + 1))).collect()
    }

    async fn about(&self, tenant: &TenantName, id: &str) -> Result<Vec<LedgerRow>> {
        // Materialized, or a planner may walk the tenant's whole ledger to save itself a sort.
        let query = Query::new(
            "WITH found AS MATERIALIZED (SELECT tenant, idx, line, hashes, call, event FROM ledger WHERE call = $2)
             SELECT idx, line, hashes, call, event FROM found WHERE tenant = $1 ORDER BY idx",
        );
        Ok(self.reads.all(query.bind(tenant).bind(id)).await?.into_iter().map(row).collect())
    }

    async fn unfinished(&self, tenant: &TenantName, span: Range<u64>) -> Result<Vec<LedgerRow>> {
        let query = Query::new(
            "SELECT idx, line, hashes, call, event FROM ledger AS intent
             WHERE tenant = $1 AND idx >= $2 AND idx < $3 AND event = 'call.allowed'
               AND (SELECT 1 FROM ledger WHERE call = intent.call AND event = 'call.finished') IS NULL
             ORDER BY idx",
        );
        let rows = self.reads.all(query.bind(tenant).bind(span.start).bind(span.end)).await?;
        Ok(rows.into_iter().map(row).collect())
    }

    async fn start(&self, tenant: &TenantName) -> Result<u64> {
        let query = Query::new("SELECT pruned_below FROM tenants WHERE name = $1");
        Ok(self
            .reads
            .first(query.bind(tenant))
            .await?
            .map_or(0, |(start,): (i64,)| start.unsigned_abs()))
    }

    async fn rows(&self, tenant: &TenantName, from: u64, limit: u32) -> Result<Vec<LedgerRow>> {
        let query = Query::new(
            "SELECT idx, line, hashes, call, event FROM ledger WHERE tenant = $1
               AND idx >= (SELECT CASE WHEN pruned_below > $2 THEN pruned_below ELSE $2 END FROM tenants WHERE name = $1)
             ORDER BY idx LIMIT $3",
        );
        let rows = self.reads.all(query.bind(tenant).bind(from).bind(limit)).await?;
        Ok(rows.into_iter().map(row).collect())
    }

    async fn hashes(&self, tenant: &TenantName, rows: &[u64]) -> Result<Vec<Vec<u8>>> {
        Ok(hashes(&mut self.reads.session().await?, tenant, rows).await?)
    }

    async fn cursor(&self, tenant: &TenantName, follower: &str) -> Result<Option<u64>> {
        let query = Query::new("SELECT next FROM cursors WHERE tenant = $1 AND follower = $2");
        let found: Option<(i64,)> = self.reads.first(query.bind(tenant).bind(follower)).await?;
        Ok(found.map(|(next,)| next.unsigned_abs()))
    }

    async fn cursors(&self) -> Result<HashMap<(TenantName, String), u64>> {
        let rows: Vec<(String, String, i64)> =
            self.reads.all(Query::new("SELECT tenant, follower, next FROM cursors")).await?;
        rows.into_iter()
            .map(|(tenant, follower, next)| {
                Ok(((from_column(&tenant)?, follower), next.unsigned_abs()))
            })
            .collect()
    }

    async fn advance_cursor(&self, tenant: &TenantName, follower: &str, to: u64) -> Result<()> {
        let query = Query::new(
            "INSERT INTO cursors (tenant, follower, next) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, follower) DO UPDATE SET next = $3 WHERE cursors.next < $3",
        );
        self.writes.execute(query.bind(tenant).bind(follower).bind(to)).await?;
        Ok(())
    }
}

type LedgerColumns = (i64, Vec<u8>, Vec<u8>, Option<String>, String);

pub(super) fn row((index, line, hashes, about, part): LedgerColumns) -> LedgerRow {
    LedgerRow { index: index.unsigned_abs(), line, hashes, key: LedgerLookupKey { about, part } }
}

pub async fn size(session: &mut SqlSession, tenant: &TenantName) -> Result<u64, SqlError> {
    let query = Query::new("SELECT idx FROM ledger WHERE tenant = $1 ORDER BY idx DESC LIMIT 1");
    let last: Option<(i64,)> = session.first(query.bind(tenant)).await?;
    Ok(last.map_or(0, |(index,)| index.unsigned_abs() + 1))
}

/// The tree hashes of these rows, in the order asked for; empty where there is no such row.
pub async fn hashes(
    session: &mut SqlSession,
    tenant: &TenantName,
    rows: &[u64],
) -> Result<Vec<Vec<u8>>, SqlError> {
    let query = over_rows!(
        "SELECT coalesce(
             (SELECT hashes FROM ledger WHERE tenant = $1 AND idx = CAST(value->>1 AS BIGINT)),
             (SELECT CASE WHEN next > CAST(value->>1 AS BIGINT) THEN
                  substr(hashes, CAST(CAST(value->>2 AS BIGINT) - start + 1 AS INT), CAST(value->>3 AS INT)) END
              FROM pruned_hashes WHERE tenant = $1 AND start <= CAST(value->>2 AS BIGINT)
              ORDER BY start DESC LIMIT 1)) FROM",
        "$2",
        "ORDER BY CAST(value->>0 AS BIGINT)"
    );
    let wanted = Vec::from_iter(rows.iter().enumerate().map(|(order, row)| {
        let place = LedgerRow::place_of_hashes(*row);
        (order, row, place.start, place.end - place.start)
    }));
    let found: Vec<(Option<Vec<u8>>,)> = session.all(query.bind(tenant).bind_json(&wanted)).await?;
    Ok(found.into_iter().map(|(hashes,)| hashes.unwrap_or_default()).collect())
}
