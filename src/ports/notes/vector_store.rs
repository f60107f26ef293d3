use std::collections::{HashMap, HashSet};

use async_trait::async_trait;

use crate::domain::notes::search::{PassageDigest, Vector};
use crate::ports::unavailable::Result;

/// One tenant's vectors from one model. They are derived, and are made again if they are lost.
#[async_trait]
pub trait VectorStore: Send + Sync {
    /// Those that it has.
    async fn get(&self, passages: &[PassageDigest]) -> Result<HashMap<PassageDigest, Vector>>;

    /// One that it has already may stay as it is.
    async fn put(&self, vectors: &[(PassageDigest, Vector)]) -> Result<()>;

    /// Drops all the others, and the tenant's vectors from any other model.
    async fn keep_only(&self, passages: &HashSet<PassageDigest>) -> Result<()>;
}
