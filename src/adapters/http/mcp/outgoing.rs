//! A JSON-RPC response, and the HTTP response that carries it.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream::BoxStream};
use serde::Serialize;
use uuid::Uuid;

use super::{error::RpcError, session::SESSION_HEADER};
use crate::{
    adapters::http::{
        bearer::{self, Unauthenticated},
        body::BodyError,
        capacity::{Claim, count_crowded},
        problem::{RETRY_SOON, retry_after},
    },
    domain::{
        json::{Json, RawObject, to_text},
        scope::Scope,
    },
    ports::agent_gate::Denied,
};

#[derive(Default)]
pub struct Outgoing {
    status: StatusCode,
    content: Content,
    retry_after: Option<Duration>,
    lacks: Option<Scope>,
    opens_session: bool,
    claim: Claim,
}

#[derive(Default)]
enum Content {
    #[default]
    Nothing,
    Message(String),
    /// Notifications, and then the response.
    Stream(BoxStream<'static, String>),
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

    pub fn relayed_error(status: StatusCode, id: &Json, error: &RawObject) -> Self {
        Self::new(status, id, Payload::Error(error))
    }

    pub fn stream(messages: BoxStream<'static, String>) -> Self {
        Self { content: Content::Stream(messages), ..Self::default() }
    }

    pub fn denied(id: &Json, denial: Denied) -> Result<Self, Unauthenticated> {
        match denial {
            Denied::Unauthenticated => Err(Unauthenticated),
            Denied::InsufficientScope(needed) => {
                Ok(Self::error(id, &RpcError::InsufficientScope(needed)).lacking(needed))
            }
            Denied::UnknownTarget => Ok(Self::error(id, &RpcError::UnknownTool)),
            Denied::Throttled { retry_after } => {
                Ok(Self::error(id, &RpcError::Throttled).retry_after(retry_after))
            }
            Denied::Crowded => {
                count_crowded();
                Ok(Self::error(id, &BodyError::Crowded.into()).retry_after(RETRY_SOON))
            }
            Denied::Unavailable | Denied::Unverifiable => {
                Ok(Self::error(id, &RpcError::Unavailable).retry_after(RETRY_SOON))
            }
        }
    }

    pub fn accepted() -> Self {
        Self { status: StatusCode::ACCEPTED, ..Self::default() }
    }

    /// A batch fails as a whole only if every answer in it failed in the same way.
    pub fn batch(mut answers: Vec<Self>) -> Self {
        answers.retain(|answer| matches!(answer.content, Content::Message(_)));
        let Some(&Self { status, retry_after, lacks, .. }) = answers.first() else {
            return Self::accepted();
        };
        let alike = answers.iter().all(|answer| answer.status == status);
        let messages: Vec<_> = answers.into_iter().filter_map(Self::into_message).collect();
        let whole = Self {
            content: Content::Message(format!("[{}]", messages.join(","))),
            ..Self::default()
        };
        if alike { Self { status, retry_after, lacks, ..whole } } else { whole }
    }

    pub fn into_message(self) -> Option<String> {
        match self.content {
            Content::Message(message) => Some(message),
            Content::Nothing | Content::Stream(_) => None,
        }
    }

    /// The bytes that wait in memory until the client has read them.
    pub fn size(&self) -> usize {
        match &self.content {
            Content::Message(message) => message.len(),
            Content::Nothing | Content::Stream(_) => 0,
        }
    }

    pub fn holding(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }

    pub fn lacking(self, needed: Scope) -> Self {
        Self { status: StatusCode::FORBIDDEN, lacks: Some(needed), ..self }
    }

    /// Some clients expect a session id. It is never required or checked, so any replica can answer.
    pub fn opening_session(self) -> Self {
        Self { opens_session: true, ..self }
    }

    fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    fn new(status: StatusCode, id: &Json, payload: Payload<impl Serialize>) -> Self {
        let message = to_text(&Message { jsonrpc: "2.0", id, payload });
        Self { status, content: Content::Message(message), ..Self::default() }
    }
}

impl IntoResponse for Outgoing {
    fn into_response(self) -> Response {
        let message = match self.content {
            Content::Nothing => return self.status.into_response(),
            Content::Stream(messages) => return event_stream(messages, self.claim),
            Content::Message(message) => self.claim.until_sent(message),
        };
        let content_type = [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let session = self.opens_session.then(|| [(SESSION_HEADER, Uuid::new_v4().to_string())]);
        let retry_after = self.retry_after.map(retry_after);
        let response = (self.status, content_type, session, retry_after, Body::from(message));
        match self.lacks {
            Some(needed) => bearer::demand_scope(needed, response),
            None => response.into_response(),
        }
    }
}

fn event_stream(messages: BoxStream<'static, String>, claim: Claim) -> Response {
    // In JSON a line break can only be spacing.
    let event = |message: String| Event::default().data(message.replace(['\r', '\n'], ""));
    let events = messages.map(move |message| {
        let _until_the_stream_ends = &claim;
        Ok::<_, Infallible>(event(message))
    });
    // Or nginx would hold the events back until the end.
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}
