//! The models behind search by meaning. No error of theirs quotes a text.

use async_trait::async_trait;

use crate::domain::notes::search::Vector;
use crate::ports::unavailable::Result;

#[async_trait]
pub trait Embedder: Send + Sync {
    /// Makes it ready, which may take a download. The other methods may wait for this.
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }

    /// Someone is waiting for this.
    async fn embed_query(&self, query: &str) -> Result<Vector>;

    /// One for each text, in order, and `None` for a text that it will never take. It yields to other work.
    async fn embed_passages(&self, passages: Vec<String>) -> Result<Vec<Option<Vector>>>;
}

/// It runs in this process, and so may read any note.
#[async_trait]
pub trait Reranker: Send + Sync {
    /// Makes it ready, which may take a download.
    async fn prepare(&self) -> Result<()>;

    /// One for each passage, in order. A higher score is a better answer.
    async fn scores(&self, query: &str, passages: Vec<String>) -> Result<Vec<f32>>;
}
