use async_trait::async_trait;

use crate::domain::notes::ReplicaReport;
use crate::ports::unavailable::Result;

/// What the servers on one database say of themselves. Each holds a numbered slot, by a lease.
#[async_trait]
pub trait ReplicaStore: Send + Sync {
    async fn publish(&self, slot: u32, views: &ReplicaReport) -> Result<()>;

    /// By slot, whether or not the server that published it still runs.
    async fn published(&self) -> Result<Vec<(u32, ReplicaReport)>>;
}
