//! Errors as OAuth clients read them (RFC 6749, section 5.2), which are not problem documents.

use axum::{
    Json,
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::{
    adapters::http::{
        SERVER_NAME,
        body::BodyError,
        problem::{RETRY_SOON, retry_after},
    },
    domain::authorization::{ErrorCode, Fault},
    ports::authorization_gate::Declined,
};

impl IntoResponse for Declined {
    fn into_response(self) -> Response {
        match self {
            Self::Fault(Fault { code: code @ ErrorCode::InvalidClient, why }) => {
                let challenge = [(WWW_AUTHENTICATE, format!(r#"Basic realm="{SERVER_NAME}""#))];
                (StatusCode::UNAUTHORIZED, challenge, error(code.into(), &why)).into_response()
            }
            Self::Fault(Fault { code: code @ ErrorCode::TemporarilyUnavailable, why }) => {
                (StatusCode::SERVICE_UNAVAILABLE, error(code.into(), &why)).into_response()
            }
            Self::Fault(Fault { code, why }) => {
                (StatusCode::BAD_REQUEST, error(code.into(), &why)).into_response()
            }
            Self::Throttled(wait) => {
                let body = error(ErrorCode::TemporarilyUnavailable.into(), &self.to_string());
                (StatusCode::TOO_MANY_REQUESTS, retry_after(wait), body).into_response()
            }
            Self::Unavailable(cause) => {
                tracing::warn!(%cause, "the authorization server cannot answer");
                let fault = ErrorCode::TemporarilyUnavailable.because("try again in a moment");
                (retry_after(RETRY_SOON), Self::Fault(fault)).into_response()
            }
        }
    }
}

/// These bodies have a limit of their own, far below `request_bytes`.
pub fn unreadable(code: ErrorCode, fault: BodyError) -> Fault {
    match fault {
        BodyError::TooLarge(limit) => code.because(format!("the body is over {limit} bytes")),
        other => code.because(other),
    }
}

fn error(code: &str, why: &str) -> Json<Value> {
    Json(json!({"error": code, "error_description": why}))
}
