use async_trait::async_trait;

use crate::domain::primitives::Invalid;

#[async_trait]
pub trait PdfReader: Send + Sync {
    /// The text of each page, or `None` for one that cannot be read. Whatever the file holds, this takes
    /// bounded time and memory. The error is for the agent, and quotes nothing of the file.
    async fn pages(&self, pdf: Vec<u8>) -> Result<Vec<Option<String>>, Invalid>;
}
