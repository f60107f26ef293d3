use std::{collections::HashMap, ops::Range};

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column, from_record, over_rows};
use crate::domain::ledger::{ActivityDelta, ConnectionRecentUse, HourlyCount, LedgerTerm};
use crate::domain::primitives::{ConnectionId, TenantName, Time, to_text};
use crate::ports::Result;
use crate::ports::store::{ActivityStore, LedgerReader};

const FOLLOWER: &str = "activity";
const TERMS_FOLLOWER: &str = "terms";

#[async_trait]
impl ActivityStore for Database {
    async fn covered(&self, tenant: &TenantName) -> Result<u64> {
        Ok(self.cursor(tenant, FOLLOWER).await?.unwrap_or(0))
    }

    async fn cover(
        &self,
        tenant: &TenantName,
        entries: Range<u64>,
        delta: &ActivityDelta,
    ) -> Result<()> {
        let advance = Query::new(
            "INSERT INTO cursors (tenant, follower, next) VALUES ($1, $2, $4)
             ON CONFLICT (tenant, follower) DO UPDATE SET next = $4 WHERE cursors.next = $3",
        );
        let add = over_rows!(
            "INSERT INTO verdict_counts (tenant, starts_at, verdict, calls)
             SELECT $1, CAST(value->>0 AS BIGINT), value->>1, CAST(value->>2 AS BIGINT) FROM",
            "$2",
            "WHERE true ON CONFLICT (tenant, starts_at, verdict)
             DO UPDATE SET calls = verdict_counts.calls + excluded.calls"
        );
        let replace = over_rows!(
            "INSERT INTO connection_traces (tenant, connection, record)
             SELECT $1, value->>0, value->>1 FROM",
            "$2",
            "WHERE true ON CONFLICT (tenant, connection) DO UPDATE SET record = excluded.record"
        );
        let counts: Vec<_> = (delta.counts.iter())
            .map(|count| (count.starts_at.millis(), count.verdict, count.calls))
            .collect();
        let connection_activity: Vec<_> = delta
            .connection_activity
            .iter()
            .map(|(id, activity)| (id, to_text(activity)))
            .collect();

        let mut session = self.writes.session().await?;
        session.begin().await?;
        let advance = advance.bind(tenant).bind(FOLLOWER).bind(entries.start).bind(entries.end);
        if session.execute(advance).await? == 0 {
            return Ok(session.rollback().await?);
        }
        session.execute(add.bind(tenant).bind_json(&counts)).await?;
        session.execute(replace.bind(tenant).bind_json(&connection_activity)).await?;
        Ok(session.commit().await?)
    }

    async fn indexed(&self, tenant: &TenantName) -> Result<u64> {
        Ok(self.cursor(tenant, TERMS_FOLLOWER).await?.unwrap_or(0))
    }

    async fn index(
        &self,
        tenant: &TenantName,
        end: u64,
        terms: &[(LedgerTerm, u64)],
    ) -> Result<()> {
        let add = over_rows!(
            "INSERT INTO ledger_terms (tenant, term, block)
             SELECT $1, CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT) FROM",
            "$2",
            "WHERE true ON CONFLICT DO NOTHING"
        );
        self.writes.execute(add.bind(tenant).bind_json(&terms)).await?;
        self.advance_cursor(tenant, TERMS_FOLLOWER, end).await
    }

    async fn last_block(
        &self,
        tenant: &TenantName,
        terms: &[LedgerTerm],
        block: u64,
    ) -> Result<Option<u64>> {
        let query = over_rows!(
            "SELECT max((SELECT max(block) FROM ledger_terms
                         WHERE tenant = $1 AND term = CAST(value->>0 AS BIGINT) AND block <= $3)) FROM",
            "$2",
            ""
    );
        let terms = Vec::from_iter(terms.iter().map(|term| [term]));
        let found: Option<(Option<i64>,)> =
            self.reads.first(query.bind(tenant).bind_json(&terms).bind(block)).await?;
        Ok(found.and_then(|(block,)| block).map(i64::unsigned_abs))
    }

    async fn counts(&self, tenant: &TenantName, since: Time) -> Result<Vec<HourlyCount>> {
        let query = Query::new(
            "SELECT starts_at, verdict, calls FROM verdict_counts WHERE tenant = $1 AND starts_at >= $2",
        );
        let rows: Vec<(i64, String, i64)> = self.reads.all(query.bind(tenant).bind(since)).await?;
        let count = |(starts_at, verdict, calls): (i64, String, i64)| {
            let (starts_at, calls) = (Time::from_millis(starts_at), calls.unsigned_abs());
            Ok(HourlyCount { starts_at, verdict: from_column(&verdict)?, calls })
        };
        rows.into_iter().map(count).collect()
    }

    async fn connection_activity(
        &self,
        tenant: &TenantName,
        connections: &[ConnectionId],
    ) -> Result<HashMap<ConnectionId, ConnectionRecentUse>> {
        let query = over_rows!(
            "SELECT connection, record FROM connection_traces
             WHERE tenant = $1 AND connection IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let wanted: Vec<_> = connections.iter().map(|id| [id]).collect();
        let rows: Vec<(String, String)> =
            self.reads.all(query.bind(tenant).bind_json(&wanted)).await?;
        rows.iter().map(|(id, record)| Ok((from_column(id)?, from_record(record)?))).collect()
    }
}
