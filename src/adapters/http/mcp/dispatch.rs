//! Who answers each method: the use case, or this adapter itself.

use super::era::CheckedRequest;
use super::error::RpcError;
use super::legacy_sessions::LegacySessionKey;
use super::method::McpMethod;
use super::request_context::McpRequestContext;
use super::response::{McpResponse, McpResult};
use super::{era, parse_call, result};
use crate::adapters::mcp::protocol::LogLevel;
use crate::domain::primitives::Json;
use crate::domain::tools::InputKinds;
use crate::ports::inbound::CallError;

pub async fn dispatch(
    post: &McpRequestContext,
    id: Json,
    CheckedRequest { era, method, params }: CheckedRequest,
) -> McpResult {
    let agent = &post.agent;
    let answer = match method {
        McpMethod::Call(kind) => return parse_call::make(post, id, era, kind, params).await,
        McpMethod::List(listing) => agent
            .list(listing)
            .await
            .map(|definitions| McpResponse::result(&id, &result::list(era, listing, &definitions))),
        McpMethod::Initialize => agent.initialize().await.map(|features| {
            let version = era::negotiate(params.get("protocolVersion").and_then(Json::as_str));
            let session =
                LegacySessionKey::new_id(InputKinds::declared_in(params.get("capabilities")));
            McpResponse::result(&id, &result::initialized(version, &features))
                .opening_session(session)
        }),
        McpMethod::Discover => agent
            .initialize()
            .await
            .map(|features| McpResponse::result(&id, &result::discovered(&features))),
        McpMethod::SetLogLevel => set_log_level(post, &id, &params).await,
        McpMethod::Unsubscribe => agent.confirm().await.and_then(|()| {
            let uri = params.get("uri").and_then(Json::as_str).unwrap_or_default();
            post.memory.subscriptions.unsubscribe(&post.session()?, uri);
            Ok(acknowledged(&id))
        }),
        McpMethod::Acknowledge => agent.confirm().await.map(|()| acknowledged(&id)),
    };
    answer.or_else(|denial| McpResponse::denied(&id, denial))
}

async fn set_log_level(
    post: &McpRequestContext,
    id: &Json,
    params: &Json,
) -> Result<McpResponse, CallError> {
    post.agent.confirm().await?;
    let Some(level) = params.get("level").and_then(Json::as_str).and_then(LogLevel::named) else {
        let why = "`level` must be a syslog level, such as `debug`, `info` or `error`";
        return Ok(McpResponse::error(id, &RpcError::InvalidParams(why)));
    };
    post.memory.sessions.set_log_level(post.session()?, level);
    Ok(acknowledged(id))
}

fn acknowledged(id: &Json) -> McpResponse {
    McpResponse::result(id, &Json::empty_object())
}
