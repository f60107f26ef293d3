//! Every JSON-RPC error of the door's own making, with its code and HTTP status.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::result_meta::ResultMeta;
use crate::adapters::http::shared::{BodyError, THROTTLED};
use crate::adapters::mcp::protocol::{ProtocolEra, VERSIONS};
use crate::domain::access::Scope;
use crate::domain::tools::{CallTarget, Verdict};

const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
pub const LEGACY_UNKNOWN_RESOURCE: i32 = -32002;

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
    HeaderMismatch(String),
    #[error("Unsupported protocol version")]
    UnsupportedVersion(String),
    #[error("Method not found")]
    UnknownMethod(ProtocolEra),
    #[error("{0}")]
    InvalidParams(&'static str),
    #[error("Unknown tool; tools/list names those that exist")]
    UnknownTool,
    #[error("Unknown prompt; prompts/list names those that exist")]
    UnknownPrompt,
    #[error("Unknown resource template; resources/templates/list names those that exist")]
    UnknownTemplate,
    #[error("Resource not found")]
    UnknownResource { uri: String, era: ProtocolEra },
    /// The refusal or failure of a call whose result has no way to say so.
    #[error("{why}")]
    CallFailed { why: String, meta: ResultMeta },
    #[error("{THROTTLED}")]
    Throttled,
    #[error("this needs the scope {0}")]
    InsufficientScope(Scope),
    #[error("the server cannot reach its database; try again shortly")]
    Unavailable,
}

impl RpcError {
    pub fn unknown(target: CallTarget, era: ProtocolEra) -> Self {
        match target {
            CallTarget::Tool(_) => Self::UnknownTool,
            CallTarget::Prompt(_) | CallTarget::PromptCompletion(_) => Self::UnknownPrompt,
            CallTarget::ResourceCompletion(_) => Self::UnknownTemplate,
            CallTarget::Resource(uri) => Self::UnknownResource { uri, era },
        }
    }

    pub fn code(&self) -> i32 {
        match self {
            Self::Body(BodyError::Json(_)) => -32700,
            Self::Body(_)
            | Self::InvalidRequest(_)
            | Self::BatchLength(_)
            | Self::InsufficientScope(_)
            | Self::Throttled => INVALID_REQUEST,
            Self::UnknownMethod(_) => -32601,
            Self::UnknownResource { era: ProtocolEra::Legacy, .. } => LEGACY_UNKNOWN_RESOURCE,
            Self::MissingMeta(_)
            | Self::InvalidParams(_)
            | Self::UnknownTool
            | Self::UnknownPrompt
            | Self::UnknownTemplate
            | Self::UnknownResource { .. } => INVALID_PARAMS,
            Self::CallFailed { meta, .. } => match meta.receipt.verdict {
                Verdict::InvalidArguments => INVALID_PARAMS,
                Verdict::Allowed | Verdict::LedgerUnavailable | Verdict::OutcomeUnrecorded => {
                    INTERNAL_ERROR
                }
                _ => INVALID_REQUEST,
            },
            Self::Unavailable => INTERNAL_ERROR,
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
            Self::UnknownMethod(ProtocolEra::Modern) => StatusCode::NOT_FOUND,
            // A legacy client would take a 404 for the end of its session.
            Self::UnknownMethod(ProtocolEra::Legacy)
            | Self::InvalidParams(_)
            | Self::UnknownTool
            | Self::UnknownPrompt
            | Self::UnknownTemplate
            | Self::UnknownResource { .. }
            | Self::CallFailed { .. } => StatusCode::OK,
            Self::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Self::InsufficientScope(_) => StatusCode::FORBIDDEN,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// The `error` member of a response.
    pub fn to_value(&self) -> Value {
        let (code, message) = (self.code(), self.to_string());
        let data = match self {
            Self::UnsupportedVersion(requested) => {
                json!({ "supported": VERSIONS, "requested": requested })
            }
            Self::UnknownResource { uri, .. } => json!({ "uri": uri }),
            Self::CallFailed { meta, .. } => json!(meta),
            _ => return json!({ "code": code, "message": message }),
        };
        json!({ "code": code, "message": message, "data": data })
    }
}
