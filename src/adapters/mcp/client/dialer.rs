use std::{path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;
use secrecy::SecretString;
use tokio::sync::Notify;
use url::Url;

use super::http::HttpTransport;
use super::stdio;
use super::transport::{Transport, TransportError, TransportTask};
use crate::adapters::support::HttpClientPool;

const HTTP_TIMEOUT: Duration = Duration::from_secs(30);
/// `npx` and its like may download the server first.
const STDIO_TIMEOUT: Duration = Duration::from_secs(120);

/// All that it takes to open a transport.
pub struct UpstreamDialer {
    pub endpoint: UpstreamEndpoint,
    pub pool: Arc<HttpClientPool>,
    pub reply_bytes: usize,
}

impl UpstreamDialer {
    /// `changed` is notified whenever the upstream says that one of its lists has changed.
    pub async fn open(
        &self,
        changed: Arc<Notify>,
    ) -> Result<(Box<dyn Transport>, TransportTask), TransportError> {
        match &self.endpoint {
            UpstreamEndpoint::Http { url, headers } => {
                let client = self
                    .pool
                    .client()
                    .await
                    .map_err(|cause| TransportError::Unreachable(cause.0))?;
                let http = HttpTransport::new(client, url, headers, self.reply_bytes, changed)?;
                Ok((Box::new(http), std::future::pending().boxed()))
            }
            UpstreamEndpoint::Stdio { command, env, folder } => {
                let child = stdio::ChildProcess::spawn(command, env, folder)?;
                Ok(stdio::attach(child, self.reply_bytes, changed))
            }
        }
    }

    pub fn is_http(&self) -> bool {
        matches!(self.endpoint, UpstreamEndpoint::Http { .. })
    }

    /// Puts a time limit on a handshake or a listing.
    pub async fn with_timeout<T>(
        &self,
        what: &str,
        work: impl Future<Output = Result<T, TransportError>>,
    ) -> Result<T, TransportError> {
        let time_limit = if self.is_http() { HTTP_TIMEOUT } else { STDIO_TIMEOUT };
        tokio::time::timeout(time_limit, work).await.unwrap_or_else(|_| {
            Err(TransportError::Unanswered(format!(
                "did not finish {what} in {} s",
                time_limit.as_secs()
            )))
        })
    }
}

/// Where an upstream is. It has no `Debug`, as a URL or a command may hold a token.
pub enum UpstreamEndpoint {
    Http { url: Url, headers: Vec<(String, SecretString)> },
    Stdio { command: Vec<String>, env: Vec<(String, SecretString)>, folder: PathBuf },
}
