use async_trait::async_trait;

use crate::ports::unavailable::Result;

/// Encrypts what the database keeps and must not be able to read. Every replica has the same key.
#[async_trait]
pub trait Sealer: Send + Sync {
    async fn seal(&self, context: &str, plain: String) -> Result<Vec<u8>>;

    /// `None` if it was altered, or sealed under another key or for another `context`.
    async fn open(&self, context: &str, sealed: Vec<u8>) -> Result<Option<Vec<u8>>>;
}
