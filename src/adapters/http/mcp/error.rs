//! Every JSON-RPC error of the door's own making, with its code and HTTP status.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::era::{Era, VERSIONS};
use crate::{adapters::http::body::BodyError, domain::scope::Scope};

#[derive(Debug, thiserror::Error)]
pub enum RpcError {
    #[error(transparent)]
    Body(#[from] BodyError),
    #[error("{0}")]
    InvalidRequest(&'static str),
    #[error("a batch holds from 1 to {0} messages")]
    BatchLength(usize),
    #[error("`params._meta` lacks a valid `{0}`")]
    MissingMeta(&'static str),
    #[error("the {0} header is missing, or does not match the body")]
    HeaderMismatch(&'static str),
    #[error("Unsupported protocol version")]
    UnsupportedVersion(String),
    #[error("Method not found")]
    UnknownMethod(Era),
    #[error("{0}")]
    InvalidParams(&'static str),
    #[error("Unknown tool; tools/list names those that exist")]
    UnknownTool,
    #[error("this needs the scope {0}")]
    InsufficientScope(Scope),
    #[error("the server cannot reach its database; try again shortly")]
    Unavailable,
}

impl RpcError {
    pub fn code(&self) -> i32 {
        match self {
            Self::Body(BodyError::Json(_)) => -32700,
            Self::Body(_)
            | Self::InvalidRequest(_)
            | Self::BatchLength(_)
            | Self::InsufficientScope(_) => -32600,
            Self::UnknownMethod(_) => -32601,
            Self::MissingMeta(_) | Self::InvalidParams(_) | Self::UnknownTool => -32602,
            Self::Unavailable => -32603,
            Self::HeaderMismatch(_) => -32020,
            Self::UnsupportedVersion(_) => -32022,
        }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Body(fault) => fault.status(),
            Self::InvalidRequest(_)
            | Self::BatchLength(_)
            | Self::MissingMeta(_)
            | Self::HeaderMismatch(_)
            | Self::UnsupportedVersion(_) => StatusCode::BAD_REQUEST,
            Self::UnknownMethod(Era::Modern) => StatusCode::NOT_FOUND,
            // A legacy client would take a 404 for the end of its session.
            Self::UnknownMethod(Era::Legacy) | Self::InvalidParams(_) | Self::UnknownTool => {
                StatusCode::OK
            }
            Self::InsufficientScope(_) => StatusCode::FORBIDDEN,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// The `error` member of a response.
    pub fn to_value(&self) -> Value {
        let (code, message) = (self.code(), self.to_string());
        match self {
            Self::UnsupportedVersion(requested) => {
                let data = json!({ "supported": VERSIONS, "requested": requested });
                json!({ "code": code, "message": message, "data": data })
            }
            _ => json!({ "code": code, "message": message }),
        }
    }
}
