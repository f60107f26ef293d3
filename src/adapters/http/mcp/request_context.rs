use std::sync::Arc;

use axum::http::HeaderMap;

use super::error::RpcError;
use super::response::{McpResponse, McpResult};
use super::session::{LegacySession, LegacySessions};
use crate::adapters::http::shared::AgentHandle;
use crate::domain::primitives::Json;
use crate::ports::inbound::CallError;

/// One HTTP request: what the messages in its body have in common.
pub struct RequestContext {
    pub(super) agent: AgentHandle,
    pub(super) headers: HeaderMap,
    pub(super) sessions: Arc<LegacySessions>,
    pub(super) may_stream: bool,
}

impl RequestContext {
    pub(super) async fn reject(&self, id: &Json, error: RpcError) -> McpResult {
        match self.agent.confirm().await {
            Ok(()) => Ok(McpResponse::error(id, &error)),
            Err(denial) => McpResponse::denied(id, denial),
        }
    }

    pub(super) fn session(&self) -> Result<LegacySession, CallError> {
        Ok(LegacySession::new(self.agent.connection()?, &self.headers))
    }
}
