use std::sync::Arc;

use axum::http::HeaderMap;

use super::error::RpcError;
use super::legacy_sessions::{LegacyMcpSessions, LegacySessionKey};
use super::response::{McpResponse, McpResult};
use super::streaming::CallQuestions;
use super::subscriptions::SessionSubscriptions;
use crate::adapters::http::shared::CallerBoundApi;
use crate::domain::primitives::Json;
use crate::ports::inbound::CallError;

/// What this replica keeps from one request to the next.
#[derive(Clone, Default)]
pub struct McpMemory {
    pub(super) sessions: Arc<LegacyMcpSessions>,
    pub(super) questions: Arc<CallQuestions>,
    pub(super) subscriptions: Arc<SessionSubscriptions>,
}

/// One HTTP request: what the messages in its body have in common.
pub struct McpRequestContext {
    pub(super) agent: CallerBoundApi,
    pub(super) headers: HeaderMap,
    pub(super) memory: McpMemory,
    pub(super) may_stream: bool,
}

impl McpRequestContext {
    pub(super) async fn reject(&self, id: &Json, error: RpcError) -> McpResult {
        match self.agent.confirm().await {
            Ok(()) => Ok(McpResponse::error(id, &error)),
            Err(denial) => McpResponse::denied(id, denial),
        }
    }

    pub(super) fn session(&self) -> Result<LegacySessionKey, CallError> {
        Ok(LegacySessionKey::new(self.agent.connection()?, &self.headers))
    }
}
