use std::collections::HashMap;

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column};
use crate::domain::primitives::TenantName;
use crate::ports::Unavailable;
use crate::ports::store::Cursors;

#[async_trait]
impl Cursors for Database {
    async fn position(
        &self,
        tenant: &TenantName,
        follower: &str,
    ) -> Result<Option<u64>, Unavailable> {
        let query = Query::new("SELECT next FROM cursors WHERE tenant = $1 AND follower = $2");
        let found: Option<(i64,)> = self.reads.first(query.bind(tenant).bind(follower)).await?;
        Ok(found.map(|(next,)| next.unsigned_abs()))
    }

    async fn positions(&self) -> Result<HashMap<(TenantName, String), u64>, Unavailable> {
        let rows: Vec<(String, String, i64)> =
            self.reads.all(Query::new("SELECT tenant, follower, next FROM cursors")).await?;
        rows.into_iter()
            .map(|(tenant, follower, next)| {
                Ok(((from_column(&tenant)?, follower), next.unsigned_abs()))
            })
            .collect()
    }

    async fn advance(
        &self,
        tenant: &TenantName,
        follower: &str,
        to: u64,
    ) -> Result<(), Unavailable> {
        let query = Query::new(
            "INSERT INTO cursors (tenant, follower, next) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, follower) DO UPDATE SET next = $3 WHERE cursors.next < $3",
        );
        self.writes.execute(query.bind(tenant).bind(follower).bind(to)).await?;
        Ok(())
    }
}
