use async_trait::async_trait;

use crate::ports::unavailable::Result;

/// What only a database that was put back to an earlier state needs.
#[async_trait]
pub trait RestoreEpochStore: Send + Sync {
    /// Durably ends the current epoch, and with it every session, code and OAuth token.
    async fn begin_epoch(&self, epoch: u64) -> Result<()>;
}
