//! MCP over Streamable HTTP, in both protocol eras. Any replica can answer any request.
//!
//! A body is read as an [`envelope`], placed in its [`era`] and dispatched by [`method`]. What comes
//! back is a [`result`] or an [`error`], which leaves as an [`outgoing`] message. A [`call`] goes
//! through the pipeline, may send notices while [`running`], and ends in a [`reply`].

mod call;
mod elicitation;
mod envelope;
mod era;
mod error;
mod method;
mod mirror;
mod outgoing;
mod relayed;
mod reply;
mod result;
mod running;
mod session;

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header::ACCEPT},
    routing::{MethodRouter, post},
};
use tracing::Instrument;

pub use self::session::SESSION_HEADER;
use self::{
    envelope::{Envelope, Malformed},
    error::RpcError,
    outgoing::Outgoing,
    session::{Session, Sessions},
};
use super::{
    Doors,
    bearer::{Unadmitted, Unauthenticated},
    body::BodyError,
    request_span,
    visitor::{Visit, Visitor},
};
use crate::{domain::json::Json, ports::agent_gate::Denied};

const MAX_BATCH: usize = 100;

type Answered = Result<Outgoing, Unauthenticated>;

pub fn door(doors: Arc<Doors>) -> MethodRouter<Arc<Doors>> {
    post(answer).with_state((doors, Arc::default()))
}

async fn answer(
    State((doors, sessions)): State<(Arc<Doors>, Arc<Sessions>)>,
    request: Request,
) -> Result<Outgoing, Unadmitted> {
    let Visit { visitor, headers, body } = Visit::admit(&doors, request).await?;
    let post = Post { may_stream: accepts_events(&headers), visitor, headers, sessions };
    let claim = post.visitor.claim.clone();
    let answered = match body {
        Ok(Json::Array(messages)) => Post { may_stream: false, ..post }.batch(messages).await,
        Ok(message) => post.single(message).await,
        // Without asking the database, which an overload must not reach.
        Err(BodyError::Crowded) => Outgoing::denied(&Json::Null, post.visitor.crowded()),
        Err(fault) => post.reject(&Json::Null, fault.into()).await,
    };
    Ok(answered?.holding(claim))
}

/// One HTTP request: what the messages in its body have in common.
struct Post {
    visitor: Visitor,
    headers: HeaderMap,
    sessions: Arc<Sessions>,
    may_stream: bool,
}

impl Post {
    async fn single(&self, message: Json) -> Answered {
        match Envelope::open(message) {
            Ok(Envelope::Request { id, method, params }) => {
                match era::check(&self.headers, &method, params) {
                    Ok(request) => {
                        let span = request_span::mcp(&method, &self.headers, &request.params);
                        method::dispatch(self, id, request).instrument(span).await
                    }
                    Err(error) => self.reject(&id, error).await,
                }
            }
            Ok(Envelope::Cancellation { of }) => self.accept(Some(&of)).await,
            Ok(Envelope::OneWay) => self.accept(None).await,
            Err(Malformed { id, why }) => self.reject(&id, RpcError::InvalidRequest(why)).await,
        }
    }

    /// The messages run in turn, each as if it had come alone.
    async fn batch(&self, messages: Vec<Json>) -> Answered {
        if let Err(error) = check_batch(&self.headers, &messages) {
            return self.reject(&Json::Null, error).await;
        }
        let mut answers = Vec::with_capacity(messages.len());
        for message in messages {
            answers.push(self.single(message).await?);
        }
        Ok(Outgoing::batch(answers))
    }

    async fn accept(&self, cancelled: Option<&Json>) -> Answered {
        if let Err(error) = era::check_version_header(&self.headers) {
            return self.reject(&Json::Null, error).await;
        }
        if let Err(denial) = self.visitor.confirm().await {
            return Outgoing::denied(&Json::Null, denial);
        }
        if let Some(id) = cancelled
            && let Ok(session) = self.session()
        {
            self.sessions.cancel(session, id);
        }
        Ok(Outgoing::accepted())
    }

    async fn reject(&self, id: &Json, error: RpcError) -> Answered {
        match self.visitor.confirm().await {
            Ok(()) => Ok(Outgoing::error(id, &error)),
            Err(denial) => Outgoing::denied(id, denial),
        }
    }

    fn session(&self) -> Result<Session, Denied> {
        Ok(Session::new(self.visitor.connection()?, &self.headers))
    }
}

fn check_batch(headers: &HeaderMap, messages: &[Json]) -> Result<(), RpcError> {
    era::check_batching(headers)?;
    match messages.len() {
        1..=MAX_BATCH => Ok(()),
        _ => Err(RpcError::BatchLength(MAX_BATCH)),
    }
}

/// Only by name: `*/*` is what a script sends, and it expects plain JSON.
fn accepts_events(headers: &HeaderMap) -> bool {
    let lists = headers.get_all(ACCEPT).iter().flat_map(|list| list.to_str());
    let mut kinds = lists.flat_map(|list| list.split([',', ';']));
    kinds.any(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"))
}
