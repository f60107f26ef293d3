use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::Query;
use crate::ports::Result;
use crate::ports::store::{ReloadRequests, ReloadStatus};

#[async_trait]
impl ReloadRequests for Database {
    async fn request_reload(&self) -> Result<u32> {
        self.writes.execute(Query::new("UPDATE reloads SET requested = requested + 1")).await?;
        Ok(self.reloads().await?.requested)
    }

    async fn reloads(&self) -> Result<ReloadStatus> {
        let query = Query::new("SELECT requested, answered, fault FROM reloads");
        let (requested, answered, fault): (i64, i64, _) =
            self.reads.first(query).await?.unwrap_or_default();
        Ok(ReloadStatus { requested: requested as u32, answered: answered as u32, fault })
    }

    async fn answer_reload(&self, request: u32, fault: Option<String>) -> Result<()> {
        let query = Query::new(
            "UPDATE reloads SET answered = $1, fault = $2
             WHERE answered < $1 OR answered = $1 AND fault IS NULL",
        );
        Ok(self.writes.execute(query.bind(request).bind(fault)).await.map(drop)?)
    }
}
