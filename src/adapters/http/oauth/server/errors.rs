//! Errors as OAuth clients read them (RFC 6749, section 5.2), which are not problem documents.

use axum::{
    Json,
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::adapters::http::shared::{BodyError, RETRY_SOON, SERVER_NAME, retry_after};
use crate::domain::oauth::{OAuthErrorCode, OAuthRejection};
use crate::ports::inbound::OAuthError;

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        match self {
            Self::Fault(OAuthRejection { code: code @ OAuthErrorCode::InvalidClient, why }) => {
                let challenge = [(WWW_AUTHENTICATE, format!(r#"Basic realm="{SERVER_NAME}""#))];
                (StatusCode::UNAUTHORIZED, challenge, error(code.into(), &why)).into_response()
            }
            Self::Fault(OAuthRejection {
                code: code @ OAuthErrorCode::TemporarilyUnavailable,
                why,
            }) => (StatusCode::SERVICE_UNAVAILABLE, error(code.into(), &why)).into_response(),
            Self::Fault(OAuthRejection { code, why }) => {
                (StatusCode::BAD_REQUEST, error(code.into(), &why)).into_response()
            }
            Self::Throttled(wait) => {
                let body = error(OAuthErrorCode::TemporarilyUnavailable.into(), &self.to_string());
                (StatusCode::TOO_MANY_REQUESTS, retry_after(wait), body).into_response()
            }
            Self::Unavailable(cause) => {
                tracing::warn!(%cause, "the authorization server cannot answer");
                let fault = OAuthErrorCode::TemporarilyUnavailable.because("try again in a moment");
                (retry_after(RETRY_SOON), Self::Fault(fault)).into_response()
            }
        }
    }
}

/// These bodies have a limit of their own, far below `request_bytes`.
pub fn unreadable(code: OAuthErrorCode, fault: BodyError) -> OAuthRejection {
    match fault {
        BodyError::TooLarge(limit) => code.because(format!("the body is over {limit} bytes")),
        other => code.because(other),
    }
}

fn error(code: &str, why: &str) -> Json<Value> {
    Json(json!({"error": code, "error_description": why}))
}
