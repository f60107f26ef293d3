//! The methods that are served, and who answers each: the gate, or the door itself.

use super::{
    era::{self, Checked, Era},
    error::RpcError,
    outgoing::Outgoing,
    result,
};
use crate::{
    adapters::http::visitor::Visitor,
    domain::{action::Door, json::Json, scope::Scope, verdict::Verdict},
    ports::agent_gate::Denied,
};

#[derive(Debug, Clone, Copy)]
pub enum Method {
    Initialize,
    Discover,
    /// There is nothing to do but say so.
    Acknowledge,
    ListTools,
    CallTool,
}

impl Method {
    pub fn named(name: &str, era: Era) -> Option<Self> {
        match (name, era) {
            ("tools/call", _) => Some(Self::CallTool),
            ("tools/list", _) => Some(Self::ListTools),
            ("server/discover", Era::Modern) => Some(Self::Discover),
            ("initialize", Era::Legacy) => Some(Self::Initialize),
            ("ping" | "logging/setLevel", Era::Legacy) => Some(Self::Acknowledge),
            _ => None,
        }
    }

    /// What the request acts on, which `Mcp-Name` repeats.
    pub fn subject(self, params: &Json) -> Option<&str> {
        match self {
            Self::CallTool => params.get("name")?.as_str(),
            Self::Initialize | Self::Discover | Self::Acknowledge | Self::ListTools => None,
        }
    }
}

pub async fn dispatch(
    visitor: &Visitor<'_>,
    id: &Json,
    Checked { era, method, params }: Checked,
) -> Result<Outgoing, Denied> {
    match method {
        Method::CallTool => call_tool(visitor, id, era, params).await,
        Method::ListTools => {
            let tools = visitor.tools().await?;
            Ok(Outgoing::result(id, &result::tool_list(era, &tools)))
        }
        Method::Initialize => {
            visitor.confirm().await?;
            let version = era::negotiate(params.get("protocolVersion").and_then(Json::as_str));
            Ok(Outgoing::result(id, &result::initialized(version)).opening_session())
        }
        Method::Discover => {
            visitor.confirm().await?;
            Ok(Outgoing::result(id, &result::discovered()))
        }
        Method::Acknowledge => {
            visitor.confirm().await?;
            Ok(Outgoing::result(id, &Json::empty_object()))
        }
    }
}

async fn call_tool(
    visitor: &Visitor<'_>,
    id: &Json,
    era: Era,
    mut params: Json,
) -> Result<Outgoing, Denied> {
    let Some(Json::String(tool)) = params.take("name") else {
        visitor.confirm().await?;
        return Ok(Outgoing::error(id, &RpcError::InvalidParams("`name` must be a tool's name")));
    };
    let arguments = match params.take("arguments") {
        None | Some(Json::Null) => Json::empty_object(),
        Some(arguments) => arguments,
    };
    let reply = visitor.call(Door::Mcp, tool, arguments).await?;
    let outgoing = Outgoing::result(id, &result::tool_result(era, &reply));
    Ok(match reply.verdict() {
        Verdict::InsufficientScope => outgoing.lacking(Scope::Tools),
        _ => outgoing,
    })
}
