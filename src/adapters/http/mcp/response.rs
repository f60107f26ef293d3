//! A JSON-RPC response, and the HTTP response that carries it.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde::Serialize;

use super::error::RpcError;
use crate::adapters::http::shared::{
    BodyError, RETRY_SOON, RequestCapacityGuard, Unauthenticated, bearer, count_overloaded,
    retry_after,
};
use crate::adapters::mcp::protocol::SESSION_HEADER;
use crate::domain::access::Scope;
use crate::domain::primitives::{Json, RawJsonObject, to_text};
use crate::ports::inbound::CallError;

#[derive(Default)]
pub struct McpResponse {
    status: StatusCode,
    content: ResponseContent,
    retry_after: Option<Duration>,
    lacks: Option<Scope>,
    session: Option<String>,
    budget: RequestCapacityGuard,
}

#[derive(Default)]
enum ResponseContent {
    #[default]
    Nothing,
    Message(String),
    /// Notifications, and then the response.
    Stream(BoxStream<'static, String>),
}

#[derive(Serialize)]
struct RpcResponse<'a, T> {
    jsonrpc: &'static str,
    id: &'a Json,
    #[serde(flatten)]
    payload: RpcPayload<T>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum RpcPayload<T> {
    Result(T),
    Error(T),
}

impl McpResponse {
    pub fn result(id: &Json, result: &impl Serialize) -> Self {
        Self::new(StatusCode::OK, id, RpcPayload::Result(result))
    }

    pub fn error(id: &Json, error: &RpcError) -> Self {
        Self::new(error.status(), id, RpcPayload::Error(error.to_value()))
    }

    pub fn relayed_error(status: StatusCode, id: &Json, error: &RawJsonObject) -> Self {
        Self::new(status, id, RpcPayload::Error(error))
    }

    pub fn stream(messages: BoxStream<'static, String>) -> Self {
        Self { content: ResponseContent::Stream(messages), ..Self::default() }
    }

    pub fn denied(id: &Json, denial: CallError) -> Result<Self, Unauthenticated> {
        match denial {
            CallError::Unauthenticated => Err(Unauthenticated),
            CallError::InsufficientScope(needed) => {
                Ok(Self::error(id, &RpcError::InsufficientScope(needed)).lacking(needed))
            }
            CallError::UnknownTarget => Ok(Self::error(id, &RpcError::UnknownTool)),
            CallError::Throttled { retry_after } => {
                Ok(Self::error(id, &RpcError::Throttled).retry_after(retry_after))
            }
            CallError::Overloaded => {
                count_overloaded();
                Ok(Self::error(id, &BodyError::Overloaded.into()).retry_after(RETRY_SOON))
            }
            CallError::Unavailable | CallError::Unverifiable => {
                Ok(Self::error(id, &RpcError::Unavailable).retry_after(RETRY_SOON))
            }
        }
    }

    pub fn accepted() -> Self {
        Self { status: StatusCode::ACCEPTED, ..Self::default() }
    }

    /// A batch fails as a whole only if every answer in it failed in the same way.
    pub fn batch(mut answers: Vec<Self>) -> Self {
        answers.retain(|answer| matches!(answer.content, ResponseContent::Message(_)));
        let Some(&Self { status, retry_after, lacks, .. }) = answers.first() else {
            return Self::accepted();
        };
        let alike = answers.iter().all(|answer| answer.status == status);
        let messages: Vec<_> = answers.into_iter().filter_map(Self::into_message).collect();
        let whole = Self {
            content: ResponseContent::Message(format!("[{}]", messages.join(","))),
            ..Self::default()
        };
        if alike { Self { status, retry_after, lacks, ..whole } } else { whole }
    }

    pub fn into_message(self) -> Option<String> {
        match self.content {
            ResponseContent::Message(message) => Some(message),
            ResponseContent::Nothing | ResponseContent::Stream(_) => None,
        }
    }

    /// The bytes that wait in memory until the client has read them.
    pub fn size(&self) -> usize {
        match &self.content {
            ResponseContent::Message(message) => message.len(),
            ResponseContent::Nothing | ResponseContent::Stream(_) => 0,
        }
    }

    pub fn holding(self, budget: RequestCapacityGuard) -> Self {
        Self { budget, ..self }
    }

    pub fn lacking(self, needed: Scope) -> Self {
        Self { status: StatusCode::FORBIDDEN, lacks: Some(needed), ..self }
    }

    /// Some clients expect a session id. It is never required or checked, so any replica can answer.
    pub fn opening_session(self, id: String) -> Self {
        Self { session: Some(id), ..self }
    }

    fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    fn new(status: StatusCode, id: &Json, payload: RpcPayload<impl Serialize>) -> Self {
        let message = to_text(&RpcResponse { jsonrpc: "2.0", id, payload });
        Self { status, content: ResponseContent::Message(message), ..Self::default() }
    }
}

impl IntoResponse for McpResponse {
    fn into_response(self) -> Response {
        let message = match self.content {
            ResponseContent::Nothing => return self.status.into_response(),
            ResponseContent::Stream(messages) => return event_stream(messages, self.budget),
            ResponseContent::Message(message) => self.budget.until_sent(message),
        };
        let content_type = [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let session = self.session.map(|id| [(SESSION_HEADER, id)]);
        let retry_after = self.retry_after.map(retry_after);
        let response = (self.status, content_type, session, retry_after, Body::from(message));
        match self.lacks {
            Some(needed) => bearer::demand_scope(needed, response),
            None => response.into_response(),
        }
    }
}

fn event_stream(messages: BoxStream<'static, String>, budget: RequestCapacityGuard) -> Response {
    // In JSON a line break can only be spacing.
    let event = |message: String| Event::default().data(message.replace(['\r', '\n'], ""));
    let events = messages.map(move |message| {
        let _until_the_stream_ends = &budget;
        Ok::<_, Infallible>(event(message))
    });
    // Or nginx would hold the events back until the end.
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}

pub type McpResult = Result<McpResponse, Unauthenticated>;
