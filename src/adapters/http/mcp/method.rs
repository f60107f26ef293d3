//! The methods that are served, and who answers each: the gate, or the door itself.

use super::{
    Answered, Post,
    call::{self, Kind},
    era::{self, Checked, Era},
    error::RpcError,
    outgoing::Outgoing,
    result,
};
use crate::{
    adapters::protocol::LogLevel,
    domain::json::Json,
    ports::agent_gate::{Denied, Listing},
};

#[derive(Debug, Clone, Copy)]
pub enum Method {
    Initialize,
    Discover,
    /// There is nothing to do but say so.
    Acknowledge,
    SetLogLevel,
    List(Listing),
    Call(Kind),
}

impl Method {
    pub fn named(name: &str, era: Era) -> Option<Self> {
        Some(match (name, era) {
            ("tools/call", _) => Self::Call(Kind::Tool),
            ("prompts/get", _) => Self::Call(Kind::Prompt),
            ("resources/read", _) => Self::Call(Kind::Resource),
            ("completion/complete", _) => Self::Call(Kind::Completion),
            ("tools/list", _) => Self::List(Listing::Tools),
            ("prompts/list", _) => Self::List(Listing::Prompts),
            ("resources/list", _) => Self::List(Listing::Resources),
            ("resources/templates/list", _) => Self::List(Listing::ResourceTemplates),
            ("server/discover", Era::Modern) => Self::Discover,
            ("initialize", Era::Legacy) => Self::Initialize,
            ("logging/setLevel", Era::Legacy) => Self::SetLogLevel,
            ("ping" | "resources/subscribe" | "resources/unsubscribe", Era::Legacy) => {
                Self::Acknowledge
            }
            _ => return None,
        })
    }

    /// What the request acts on, which `Mcp-Name` repeats.
    pub fn subject(self, params: &Json) -> Option<&str> {
        match self {
            Self::Call(Kind::Tool | Kind::Prompt) => params.get("name")?.as_str(),
            Self::Call(Kind::Resource) => params.get("uri")?.as_str(),
            _ => None,
        }
    }
}

pub async fn dispatch(post: &Post, id: Json, Checked { era, method, params }: Checked) -> Answered {
    let visitor = &post.visitor;
    let answer = match method {
        Method::Call(kind) => return call::make(post, id, era, kind, params).await,
        Method::List(listing) => visitor
            .list(listing)
            .await
            .map(|definitions| Outgoing::result(&id, &result::list(era, listing, &definitions))),
        Method::Initialize => visitor.greet().await.map(|greeting| {
            let version = era::negotiate(params.get("protocolVersion").and_then(Json::as_str));
            Outgoing::result(&id, &result::initialized(version, &greeting)).opening_session()
        }),
        Method::Discover => visitor
            .greet()
            .await
            .map(|greeting| Outgoing::result(&id, &result::discovered(&greeting))),
        Method::SetLogLevel => set_log_level(post, &id, &params).await,
        Method::Acknowledge => visitor.confirm().await.map(|()| acknowledged(&id)),
    };
    answer.or_else(|denial| Outgoing::denied(&id, denial))
}

async fn set_log_level(post: &Post, id: &Json, params: &Json) -> Result<Outgoing, Denied> {
    post.visitor.confirm().await?;
    let Some(level) = params.get("level").and_then(Json::as_str).and_then(LogLevel::named) else {
        let why = "`level` must be a syslog level, such as `debug`, `info` or `error`";
        return Ok(Outgoing::error(id, &RpcError::InvalidParams(why)));
    };
    post.sessions.set_log_level(post.session()?, level);
    Ok(acknowledged(id))
}

fn acknowledged(id: &Json) -> Outgoing {
    Outgoing::result(id, &Json::empty_object())
}
