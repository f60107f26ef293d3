use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, ALLOW};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use tracing::Instrument;

use super::dispatch::dispatch;
use super::envelope::{MalformedMessage, RpcEnvelope};
use super::era;
use super::error::RpcError;
use super::legacy_sessions::LegacySessionKey;
use super::request_context::{McpMemory, McpRequestContext};
use super::response::{McpResponse, McpResult};
use crate::adapters::http::shared::{
    AgentRequest, AgentRoutesState, AuthenticationError, BodyError, request_span, wrong_method,
};
use crate::adapters::mcp::protocol::SESSION_HEADER;
use crate::domain::primitives::Json;

const MAX_BATCH: usize = 100;

pub fn handler(state: Arc<AgentRoutesState>) -> MethodRouter<Arc<AgentRoutesState>> {
    post(answer).get(listen).with_state((state, McpMemory::default()))
}

/// A legacy session's stream, where there is something to subscribe to.
async fn listen(
    State((state, memory)): State<(Arc<AgentRoutesState>, McpMemory)>,
    request: Request,
) -> Result<Response, AuthenticationError> {
    let refusal =
        wrong_method(request.method().clone(), request.uri().clone(), request.headers().clone());
    let refusal = ([(ALLOW, "POST")], refusal.await).into_response();
    if !accepts_events(request.headers()) || !request.headers().contains_key(SESSION_HEADER) {
        return Ok(refusal);
    }
    let AgentRequest { agent, headers, .. } = AgentRequest::admit(&state, request).await?;
    Ok(match (agent.initialize().await, agent.connection()) {
        (Ok(features), Ok(connection)) if features.has_subscriptions => {
            let budget = agent.budget.clone();
            memory
                .subscriptions
                .stream(LegacySessionKey::new(connection, &headers), agent)
                .holding(budget)
                .into_response()
        }
        _ => refusal,
    })
}

async fn answer(
    State((state, memory)): State<(Arc<AgentRoutesState>, McpMemory)>,
    request: Request,
) -> Result<McpResponse, AuthenticationError> {
    let AgentRequest { agent, headers, body } = AgentRequest::admit(&state, request).await?;
    let post = McpRequestContext { may_stream: accepts_events(&headers), agent, headers, memory };
    let budget = post.agent.budget.clone();
    let answered = match body {
        Ok(Json::Array(messages)) => {
            McpRequestContext { may_stream: false, ..post }.batch(messages).await
        }
        Ok(message) => post.single(message).await,
        // Without asking the database, which an overload must not reach.
        Err(BodyError::Overloaded) => McpResponse::denied(&Json::Null, post.agent.overloaded()),
        Err(fault) => post.reject(&Json::Null, fault.into()).await,
    };
    Ok(answered?.holding(budget))
}

impl McpRequestContext {
    async fn single(&self, message: Json) -> McpResult {
        match RpcEnvelope::open(message) {
            Ok(RpcEnvelope::Request { id, method, params }) => {
                match era::check(&self.headers, &method, params) {
                    Ok(request) => {
                        let span = request_span::mcp(&method, &self.headers, &request.params);
                        dispatch(self, id, request).instrument(span).await
                    }
                    Err(error) => self.reject(&id, error).await,
                }
            }
            Ok(RpcEnvelope::Cancellation { of }) => self.accept(Some(&of)).await,
            Ok(RpcEnvelope::Response { id, result }) => {
                let asked = self.agent.connection().ok().zip(id.as_str());
                if let Some((answer, _)) =
                    asked.and_then(|(of, id)| self.memory.questions.take(of, id))
                {
                    answer.give(result);
                }
                self.accept(None).await
            }
            Ok(RpcEnvelope::OneWay) => self.accept(None).await,
            Err(MalformedMessage { id, why }) => {
                self.reject(&id, RpcError::InvalidRequest(why)).await
            }
        }
    }

    /// The messages run in turn, each as if it had come alone.
    async fn batch(&self, messages: Vec<Json>) -> McpResult {
        if let Err(error) = check_batch(&self.headers, &messages) {
            return self.reject(&Json::Null, error).await;
        }
        let mut answers = Vec::with_capacity(messages.len());
        for message in messages {
            answers.push(self.single(message).await?);
        }
        Ok(McpResponse::batch(answers))
    }

    async fn accept(&self, cancelled: Option<&Json>) -> McpResult {
        if let Err(error) = era::check_version_header(&self.headers) {
            return self.reject(&Json::Null, error).await;
        }
        if let Err(denial) = self.agent.confirm().await {
            return McpResponse::denied(&Json::Null, denial);
        }
        if let Some(id) = cancelled
            && let Ok(session) = self.session()
        {
            self.memory.sessions.cancel(session, id);
        }
        Ok(McpResponse::accepted())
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
