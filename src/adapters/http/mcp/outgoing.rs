//! A JSON-RPC response, and the HTTP response that carries it.

use axum::{
    body::Body,
    http::{
        HeaderValue, StatusCode,
        header::{CONTENT_TYPE, RETRY_AFTER},
    },
    response::{IntoResponse, Response},
};
use serde::Serialize;
use uuid::Uuid;

use super::error::RpcError;
use crate::{
    adapters::http::{
        bearer::{self, Unauthenticated},
        problem::RETRY_SOON,
    },
    domain::{
        json::{Json, to_text},
        scope::Scope,
    },
    ports::agent_gate::Denied,
};

#[derive(Default)]
pub struct Outgoing {
    status: StatusCode,
    message: Option<String>,
    lacks: Option<Scope>,
    opens_session: bool,
}

#[derive(Serialize)]
struct Message<'a, T> {
    jsonrpc: &'static str,
    id: &'a Json,
    #[serde(flatten)]
    payload: Payload<T>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Payload<T> {
    Result(T),
    Error(T),
}

impl Outgoing {
    pub fn result(id: &Json, result: &impl Serialize) -> Self {
        Self::new(StatusCode::OK, id, Payload::Result(result))
    }

    pub fn error(id: &Json, error: &RpcError) -> Self {
        Self::new(error.status(), id, Payload::Error(error.to_value()))
    }

    pub fn denied(id: &Json, denial: Denied) -> Result<Self, Unauthenticated> {
        match denial {
            Denied::Unauthenticated => Err(Unauthenticated),
            Denied::InsufficientScope(needed) => {
                Ok(Self::error(id, &RpcError::InsufficientScope(needed)).lacking(needed))
            }
            Denied::UnknownTarget => Ok(Self::error(id, &RpcError::UnknownTool)),
            Denied::Unavailable | Denied::Throttled { .. } => {
                Ok(Self::error(id, &RpcError::Unavailable))
            }
        }
    }

    pub fn accepted() -> Self {
        Self { status: StatusCode::ACCEPTED, ..Self::default() }
    }

    /// A batch fails as a whole only if every answer in it failed in the same way.
    pub fn batch(mut answers: Vec<Self>) -> Self {
        answers.retain(|answer| answer.message.is_some());
        let Some(first) = answers.first() else { return Self::accepted() };
        let alike = answers.iter().all(|answer| answer.status == first.status);
        let messages: Vec<_> =
            answers.iter().flat_map(|answer| answer.message.as_deref()).collect();
        Self {
            status: if alike { first.status } else { StatusCode::OK },
            message: Some(format!("[{}]", messages.join(","))),
            lacks: first.lacks.filter(|_| alike),
            opens_session: false,
        }
    }

    pub fn lacking(self, needed: Scope) -> Self {
        Self { status: StatusCode::FORBIDDEN, lacks: Some(needed), ..self }
    }

    /// Some clients expect a session id. It is never stored or checked, so any replica can answer.
    pub fn opening_session(self) -> Self {
        Self { opens_session: true, ..self }
    }

    fn new(status: StatusCode, id: &Json, payload: Payload<impl Serialize>) -> Self {
        let message = to_text(&Message { jsonrpc: "2.0", id, payload });
        Self { status, message: Some(message), ..Self::default() }
    }
}

impl IntoResponse for Outgoing {
    fn into_response(self) -> Response {
        let Some(message) = self.message else { return self.status.into_response() };
        let content_type = [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let session = self.opens_session.then(|| [("mcp-session-id", Uuid::new_v4().to_string())]);
        let retry_after =
            (self.status == StatusCode::SERVICE_UNAVAILABLE).then_some([(RETRY_AFTER, RETRY_SOON)]);
        let response = (self.status, content_type, session, retry_after, Body::from(message));
        match self.lacks {
            Some(needed) => bearer::demand_scope(needed, response),
            None => response.into_response(),
        }
    }
}
