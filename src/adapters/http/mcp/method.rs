//! The methods that are served, and who answers each: the API, or the door itself.

use crate::adapters::mcp::protocol::ProtocolEra;
use crate::domain::primitives::Json;
use crate::ports::inbound::ListKind;

#[derive(Debug, Clone, Copy)]
pub enum McpMethod {
    Initialize,
    Discover,
    /// There is nothing to do but say so.
    Acknowledge,
    SetLogLevel,
    Unsubscribe,
    List(ListKind),
    Call(CallKind),
}

impl McpMethod {
    pub fn named(name: &str, era: ProtocolEra) -> Option<Self> {
        Some(match (name, era) {
            ("tools/call", _) => Self::Call(CallKind::Tool),
            ("prompts/get", _) => Self::Call(CallKind::Prompt),
            ("resources/read", _) => Self::Call(CallKind::Resource),
            ("completion/complete", _) => Self::Call(CallKind::Completion),
            ("tools/list", _) => Self::List(ListKind::Tools),
            ("prompts/list", _) => Self::List(ListKind::Prompts),
            ("resources/list", _) => Self::List(ListKind::Resources),
            ("resources/templates/list", _) => Self::List(ListKind::ResourceTemplates),
            ("server/discover", ProtocolEra::Modern) => Self::Discover,
            ("initialize", ProtocolEra::Legacy) => Self::Initialize,
            ("logging/setLevel", ProtocolEra::Legacy) => Self::SetLogLevel,
            ("ping", ProtocolEra::Legacy) => Self::Acknowledge,
            ("resources/subscribe", ProtocolEra::Legacy) => Self::Call(CallKind::Subscription),
            ("resources/unsubscribe", ProtocolEra::Legacy) => Self::Unsubscribe,
            _ => return None,
        })
    }

    /// What the request acts on, which `Mcp-Name` repeats.
    pub fn subject(self, params: &Json) -> Option<&str> {
        match self {
            Self::Call(CallKind::Tool | CallKind::Prompt) => params.get("name")?.as_str(),
            Self::Call(CallKind::Resource) => params.get("uri")?.as_str(),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum CallKind {
    Tool,
    Prompt,
    Resource,
    /// It is decided and recorded as a read of the resource.
    Subscription,
    Completion,
}
