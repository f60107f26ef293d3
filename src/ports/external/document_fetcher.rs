use async_trait::async_trait;
use url::Url;

use crate::ports::unavailable::Result;

/// Clients' metadata documents.
#[async_trait]
pub trait DocumentFetcher: Send + Sync {
    /// The body of a 200 from exactly this address: no redirect is followed. The wait is bounded.
    async fn fetch(&self, url: &Url, max_bytes: usize) -> Result<Vec<u8>>;
}
