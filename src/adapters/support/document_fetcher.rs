//! Small documents that anyone may read, fetched within bounds of time and size.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::ACCEPT;
use reqwest::{Response, StatusCode};
use url::Url;

use super::http_client::{HttpClientPool, root_cause};
use crate::ports::external::DocumentFetcher;
use crate::ports::{Result, Unavailable};

const TIMEOUT: Duration = Duration::from_secs(5);

#[async_trait]
impl DocumentFetcher for HttpClientPool {
    async fn fetch(&self, url: &Url, max_bytes: usize) -> Result<Vec<u8>> {
        let late = |_| fault_at(url, format!("gave no answer within {} s", TIMEOUT.as_secs()));
        tokio::time::timeout(TIMEOUT, self.get(url, max_bytes)).await.map_err(late)?
    }
}

/// It leaves out the query, which may hold a secret.
pub fn fault_at(url: &Url, what: String) -> Unavailable {
    Unavailable(format!("{}{} {what}", url.origin().ascii_serialization(), url.path()))
}

impl HttpClientPool {
    /// The caller bounds the wait.
    pub async fn get(&self, url: &Url, max_bytes: usize) -> Result<Vec<u8>> {
        let fault = |what| fault_at(url, what);
        let broken = |error| fault(format!("did not answer: {}", root_cause(error)));
        let request = self.client().await?.get(url.clone());
        let request = request.header(ACCEPT, "application/json, application/jwk-set+json");
        let response = request.send().await.map_err(broken)?;
        if response.status() != StatusCode::OK {
            return Err(fault(format!("answered {}", response.status())));
        }
        read_bounded(url, response, max_bytes).await
    }
}

pub(super) async fn read_bounded(
    url: &Url,
    mut response: Response,
    max_bytes: usize,
) -> Result<Vec<u8>> {
    let broken = |error| fault_at(url, format!("did not answer: {}", root_cause(error)));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.extend(chunk);
        if body.len() > max_bytes {
            return Err(fault_at(url, format!("is larger than {} KiB", max_bytes >> 10)));
        }
    }
    Ok(body)
}
