//! REST errors, as RFC 9457 problem documents.

use std::time::Duration;

use axum::{
    http::{
        HeaderName, HeaderValue, StatusCode,
        header::{CONTENT_TYPE, RETRY_AFTER},
    },
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::{ToSchema, openapi::Ref};

use crate::domain::primitives::{CallId, to_text};
use crate::domain::tools::Verdict;

/// A database that is busy or failing over is often back this soon.
pub const RETRY_SOON: Duration = Duration::from_secs(1);
pub const THROTTLED: &str =
    "this connection has been refused too often this minute; wait, and do not repeat refused calls";

pub const OVERLOADED: &str = "this connection has as much under way as the server can spare it; \
    nothing ran, so try again shortly, with fewer calls at once";

/// Rounded up, so that a client that obeys it is not early.
pub fn retry_after(wait: Duration) -> [(HeaderName, HeaderValue); 1] {
    let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
    [(RETRY_AFTER, seconds.max(1).into())]
}

pub struct Problem {
    status: StatusCode,
    detail: String,
    verdict_fields: Option<VerdictFields>,
    retry_after: Option<Duration>,
}

/// What every REST answer says about a call, whether it succeeded or not.
#[derive(Serialize, ToSchema)]
#[schema(as = Ruling)]
pub struct VerdictFields {
    #[schema(schema_with = verdict_schema, required)]
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub receipt: Option<CallId>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), verdict_fields: None, retry_after: None }
    }

    /// Nothing ran, and the same request may soon succeed.
    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self { retry_after: Some(RETRY_SOON), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, detail) }
    }

    pub fn throttled(wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..Self::new(StatusCode::TOO_MANY_REQUESTS, THROTTLED) }
    }

    pub fn overloaded() -> Self {
        Self {
            retry_after: Some(RETRY_SOON),
            ..Self::new(StatusCode::TOO_MANY_REQUESTS, OVERLOADED)
        }
    }

    pub fn with_verdict(self, verdict_fields: VerdictFields) -> Self {
        Self { verdict_fields: Some(verdict_fields), ..self }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemBody {
    r#type: &'static str,
    title: Option<&'static str>,
    status: u16,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(schema_with = verdict_schema)]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    receipt: Option<CallId>,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let document = ProblemBody {
            r#type: "about:blank",
            title: self.status.canonical_reason(),
            status: self.status.as_u16(),
            detail: self.detail,
            verdict: self.verdict_fields.as_ref().map(|verdict_fields| verdict_fields.verdict),
            receipt: self.verdict_fields.and_then(|verdict_fields| verdict_fields.receipt),
        };
        let retry_after = self.retry_after.map(retry_after);
        let content_type = [(CONTENT_TYPE, "application/problem+json")];
        (self.status, content_type, retry_after, to_text(&document)).into_response()
    }
}

pub async fn no_such_path() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "nothing is served at this path; MCP is at /mcp")
}

fn verdict_schema() -> Ref {
    Ref::from_schema_name("Verdict")
}
