use async_trait::async_trait;

use crate::domain::primitives::{SinkName, TenantName};
use crate::domain::sinks::SinkHealth;
use crate::ports::unavailable::Result;

/// Keeps each sink's health where every process can read it.
#[async_trait]
pub trait SinkHealthStore: Send + Sync {
    /// The default, if none is stored.
    async fn health(&self, tenant: &TenantName, sink: &SinkName) -> Result<SinkHealth>;

    /// Of every sink that has any stored, whether or not it is still configured.
    async fn all_health(&self) -> Result<Vec<(TenantName, SinkName, SinkHealth)>>;

    async fn store_health(
        &self,
        tenant: &TenantName,
        sink: &SinkName,
        health: &SinkHealth,
    ) -> Result<()>;
}
