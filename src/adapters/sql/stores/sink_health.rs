use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column, from_record};
use crate::domain::primitives::{SinkName, TenantName};
use crate::domain::sinks::SinkHealth;
use crate::ports::Result;
use crate::ports::store::SinkHealthStore;

#[async_trait]
impl SinkHealthStore for Database {
    async fn health(&self, tenant: &TenantName, sink: &SinkName) -> Result<SinkHealth> {
        let query = Query::new("SELECT record FROM sink_health WHERE tenant = $1 AND sink = $2");
        Ok(self.reads.record(query.bind(tenant).bind(sink.as_str())).await?.unwrap_or_default())
    }

    async fn all_health(&self) -> Result<Vec<(TenantName, SinkName, SinkHealth)>> {
        let query = Query::new("SELECT tenant, sink, record FROM sink_health");
        let rows: Vec<(String, String, String)> = self.reads.all(query).await?;
        rows.iter()
            .map(|(tenant, sink, record)| {
                Ok((from_column(tenant)?, from_column(sink)?, from_record(record)?))
            })
            .collect()
    }

    async fn store_health(
        &self,
        tenant: &TenantName,
        sink: &SinkName,
        health: &SinkHealth,
    ) -> Result<()> {
        let query = Query::new(
            "INSERT INTO sink_health (tenant, sink, record) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, sink) DO UPDATE SET record = $3",
        );
        self.writes.execute(query.bind(tenant).bind(sink.as_str()).bind_json(health)).await?;
        Ok(())
    }
}
