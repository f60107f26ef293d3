use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_record};
use crate::domain::notes::ReplicaReport;
use crate::ports::store::ReplicaStore;
use crate::ports::{Result, Unavailable};

#[async_trait]
impl ReplicaStore for Database {
    async fn publish(&self, slot: u32, views: &ReplicaReport) -> Result<()> {
        let query = Query::new(
            "INSERT INTO replicas (slot, record) VALUES ($1, $2) ON CONFLICT (slot) DO UPDATE SET record = $2",
        );
        Ok(self.writes.execute(query.bind(slot).bind_json(views)).await.map(drop)?)
    }

    async fn published(&self) -> Result<Vec<(u32, ReplicaReport)>> {
        let rows: Vec<(i64, String)> =
            self.reads.all(Query::new("SELECT slot, record FROM replicas")).await?;
        rows.iter()
            .map(|(slot, record)| {
                Ok((u32::try_from(*slot).map_err(Unavailable::new)?, from_record(record)?))
            })
            .collect()
    }
}
