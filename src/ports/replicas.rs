use async_trait::async_trait;

use super::Unavailable;
use crate::domain::note::location::Views;

/// What the servers on one database say of themselves. Each holds a numbered slot, by a lease.
#[async_trait]
pub trait Replicas: Send + Sync {
    async fn publish(&self, slot: u32, views: &Views) -> Result<(), Unavailable>;

    /// By slot, whether or not the server that published it still runs.
    async fn published(&self) -> Result<Vec<(u32, Views)>, Unavailable>;
}
