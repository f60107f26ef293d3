use async_trait::async_trait;

use crate::ports::unavailable::Result;

/// How a command asks every server on the database to read its config again.
#[async_trait]
pub trait ReloadRequests: Send + Sync {
    /// Returns the request's number.
    async fn request_reload(&self) -> Result<u32>;

    async fn reloads(&self) -> Result<ReloadStatus>;

    /// One server's fault outlasts another's success.
    async fn answer_reload(&self, request: u32, fault: Option<String>) -> Result<()>;
}

pub struct ReloadStatus {
    pub requested: u32,
    pub answered: u32,
    /// Why a server did not take the config, at the last request that was answered.
    pub fault: Option<String>,
}
