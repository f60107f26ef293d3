use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use secrecy::SecretString;
use url::Url;

use super::bearer::BearerSource;
use super::change_notifications::ChangeNotifications;
use super::http::{HttpEndpoint, HttpTransport, legacy_sse};
use super::stdio;
use super::stdio::Sandbox;
use super::transport::{Transport, TransportError, TransportTask};
use crate::adapters::support::HttpClientPool;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::JsonObject;

const HTTP_TIMEOUT: Duration = Duration::from_secs(30);
/// `npx` and its like may download the server first.
pub const STDIO_TIMEOUT: Duration = Duration::from_secs(120);

/// All that it takes to open a session.
#[derive(Clone)]
pub struct UpstreamDialer {
    pub endpoint: UpstreamEndpoint,
    pub pool: Arc<HttpClientPool>,
    pub reply_bytes: usize,
    /// What an upstream of the older era is told that its client can do.
    pub capabilities: JsonObject,
    /// A session with no call for this long is ended, and opened again at the next.
    pub idle: Option<Duration>,
}

impl UpstreamDialer {
    /// `as_sse` chooses the older of the two transports over HTTP.
    pub async fn open(
        &self,
        changes: Arc<ChangeNotifications>,
        as_sse: bool,
    ) -> Result<(Box<dyn Transport>, TransportTask), TransportError> {
        match &self.endpoint {
            UpstreamEndpoint::Http { url, headers, bearer } => {
                let client = self
                    .pool
                    .client()
                    .await
                    .map_err(|cause| TransportError::Unreachable(cause.0))?;
                let endpoint = HttpEndpoint::new(client, url, headers, bearer.clone())?;
                if as_sse {
                    return self
                        .with_timeout(
                            "its handshake",
                            legacy_sse::connect(endpoint, self.reply_bytes, changes),
                        )
                        .await;
                }
                Ok((
                    Box::new(HttpTransport::new(endpoint, self.reply_bytes, changes)),
                    std::future::pending().boxed(),
                ))
            }
            UpstreamEndpoint::Stdio { command, env, folder, sandbox } => {
                let command = match sandbox {
                    Some(sandbox) => sandbox.confine(command, env, folder).await?,
                    None => command.clone(),
                };
                Ok(stdio::attach(
                    stdio::ChildProcess::spawn(&command, env, folder)?,
                    self.reply_bytes,
                    changes,
                ))
            }
        }
    }

    /// Where each user has their own login, its resources are one user's, and are listed to nobody.
    pub fn lists_resources(&self) -> bool {
        !matches!(&self.endpoint, UpstreamEndpoint::Http { bearer: Some(it), .. } if it.credentials.mode() == UpstreamAuthMode::OauthPerUser)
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
#[derive(Clone)]
pub enum UpstreamEndpoint {
    Http {
        url: Url,
        headers: Vec<(String, SecretString)>,
        bearer: Option<BearerSource>,
    },
    Stdio {
        command: Vec<String>,
        env: Vec<(String, SecretString)>,
        folder: PathBuf,
        sandbox: Option<Sandbox>,
    },
}
