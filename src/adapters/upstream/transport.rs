//! What HTTP and stdio have in common: a request goes out, and an answer or a failure comes back.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{FutureExt, future::BoxFuture};
use reqwest::StatusCode;
use tokio::sync::Notify;

use super::{
    Endpoint,
    http::Http,
    message::{Answer, Request},
    notices::Audience,
    stdio,
};
use crate::adapters::http_client::{Pool, root_cause, was_never_sent};

const HTTP_PATIENCE: Duration = Duration::from_secs(30);
/// `npx` and its like may download the server first.
const STDIO_PATIENCE: Duration = Duration::from_secs(120);

#[async_trait]
pub trait Transport: Send + Sync {
    /// Sends the request once. Only a call has an audience, and only a call is cancelled upstream
    /// when this future is dropped.
    async fn request(
        &self,
        request: Request,
        audience: Option<Audience>,
    ) -> Result<Answer, Failure>;

    /// Ends the older era's handshake, which settled on `version`.
    async fn initialized(&self, version: &'static str) -> Result<(), Failure>;

    /// Hears the older era's messages that belong to no request, until their stream ends.
    async fn listen(&self) -> Result<(), Failure>;
}

/// Why no answer came. Each text follows the upstream's name, and holds no content or secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("refused the credential (HTTP {0}): its token may be wrong or expired")]
    Denied(StatusCode),
    #[error("no longer knows the session")]
    Stale,
    /// The request did not run, for a reason that says nothing about the connection.
    #[error("{0}")]
    Declined(String),
    /// The request may have run.
    #[error("{0}")]
    Unanswered(String),
}

impl Failure {
    pub fn garbled() -> Self {
        Self::Unanswered("sent a reply that is not a JSON-RPC answer to the request".to_owned())
    }

    pub fn too_large(limit: usize) -> Self {
        Self::Unanswered(format!("sent a reply over the limit upstream_reply_bytes ({limit})"))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if was_never_sent(&error) {
            Self::Unreachable(root_cause(error))
        } else {
            Self::Unanswered(format!("broke the connection ({})", root_cause(error)))
        }
    }
}

/// Why an upstream is down.
#[derive(Debug)]
pub struct Outage {
    pub cause: String,
    /// What a child wrote to stderr before it died. Only the operator may see it.
    pub last_words: Option<String>,
}

impl From<Failure> for Outage {
    fn from(failure: Failure) -> Self {
        Self { cause: failure.to_string(), last_words: None }
    }
}

/// Keeps a transport working while it is polled, and resolves if the other side ends.
pub type Driver = BoxFuture<'static, Outage>;

/// All that it takes to open a transport.
pub struct Route {
    pub endpoint: Endpoint,
    pub pool: Arc<Pool>,
    pub reply_bytes: usize,
}

impl Route {
    /// `changed` is notified whenever the upstream says that one of its lists has changed.
    pub async fn open(
        &self,
        changed: Arc<Notify>,
    ) -> Result<(Box<dyn Transport>, Driver), Failure> {
        match &self.endpoint {
            Endpoint::Http { url, headers } => {
                let client =
                    self.pool.client().await.map_err(|cause| Failure::Unreachable(cause.0))?;
                let http = Http::new(client, url, headers, self.reply_bytes, changed)?;
                Ok((Box::new(http), std::future::pending().boxed()))
            }
            Endpoint::Stdio { command, env, folder } => {
                let child = stdio::Child::spawn(command, env, folder)?;
                Ok(stdio::attach(child, self.reply_bytes, changed))
            }
        }
    }

    pub fn is_http(&self) -> bool {
        matches!(self.endpoint, Endpoint::Http { .. })
    }

    /// Puts a time limit on a handshake or a listing.
    pub async fn patiently<T>(
        &self,
        what: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let patience = if self.is_http() { HTTP_PATIENCE } else { STDIO_PATIENCE };
        tokio::time::timeout(patience, work).await.unwrap_or_else(|_| {
            Err(Failure::Unanswered(format!("did not finish {what} in {} s", patience.as_secs())))
        })
    }
}
