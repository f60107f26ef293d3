//! What HTTP and stdio have in common: a request goes out, and an answer or a failure comes back.

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use reqwest::StatusCode;

use super::message::{OutgoingRequest, UpstreamResponse};
use super::notifications::NotificationFilter;
use crate::adapters::support::{root_cause, was_never_sent};

const BROKEN: &str = "broke the connection";

#[async_trait]
pub trait Transport: Send + Sync {
    /// Sends the request once. Only a call has an audience, and only a call is cancelled upstream
    /// when this future is dropped.
    async fn request(
        &self,
        request: OutgoingRequest,
        audience: Option<NotificationFilter>,
    ) -> Result<UpstreamResponse, TransportError>;

    /// Ends the older era's handshake, which settled on `version`.
    async fn initialized(&self, version: &'static str) -> Result<(), TransportError>;

    /// Hears the older era's messages that belong to no request, until their stream ends.
    async fn listen(&self) -> Result<(), TransportError>;
}

/// Why no answer came. Each text follows the upstream's name, and holds no content or secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TransportError {
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("refused the credential (HTTP {0}): its token may be wrong or expired")]
    Denied(StatusCode),
    /// The request did not run, for want of a login or a token.
    #[error("{0}")]
    Unauthorized(String),
    #[error("no longer knows the session")]
    Stale,
    /// The request did not run, for a reason that says nothing about the connection.
    #[error("{0}")]
    Declined(String),
    /// The request may have run.
    #[error("{0}")]
    Unanswered(String),
}

impl TransportError {
    pub fn garbled() -> Self {
        Self::Unanswered("sent a reply that is not a JSON-RPC answer to the request".to_owned())
    }

    pub fn is_broken_connection(&self) -> bool {
        matches!(self, Self::Unanswered(cause) if cause.starts_with(BROKEN))
    }

    pub fn too_large(limit: usize) -> Self {
        Self::Unanswered(format!("sent a reply over the limit upstream_reply_bytes ({limit})"))
    }
}

impl From<reqwest::Error> for TransportError {
    fn from(error: reqwest::Error) -> Self {
        if was_never_sent(&error) {
            Self::Unreachable(root_cause(error))
        } else {
            Self::Unanswered(format!("{BROKEN} ({})", root_cause(error)))
        }
    }
}

/// Why an upstream is down.
#[derive(Debug)]
pub struct UpstreamOutage {
    pub cause: String,
    /// What a child wrote to stderr before it died. Only the operator may see it.
    pub stderr_tail: Option<String>,
}

impl From<TransportError> for UpstreamOutage {
    fn from(failure: TransportError) -> Self {
        let cause = match failure {
            TransportError::Denied(StatusCode::UNAUTHORIZED) => {
                format!("{failure}, or it may need `auth = \"oauth\"`")
            }
            _ => failure.to_string(),
        };
        Self { cause, stderr_tail: None }
    }
}

/// Keeps a transport working while it is polled, and resolves if the other side ends.
pub type TransportTask = BoxFuture<'static, UpstreamOutage>;
