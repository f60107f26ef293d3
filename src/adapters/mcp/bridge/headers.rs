//! What stdio leaves unsaid and HTTP wants in headers.

use std::collections::HashMap;

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::value::RawValue;

use super::message_parsing::BridgeClientMessage;
use crate::adapters::mcp::client::http::SESSION_HEADER;
use crate::adapters::mcp::client::{
    HeaderParameter, UpstreamMessage, VERSION_HEADER, mcp_headers, member,
};
use crate::domain::primitives::{Json, JsonLimits, RawJsonObject};
use crate::domain::tools::upstream::Definition;

/// The headers of every later message in the older era, from the answer to `initialize`.
pub fn of_session(answered: &HeaderMap, answer: &str) -> HeaderMap {
    let version = serde_json::from_str(answer).ok().and_then(|answer: RawJsonObject| {
        member::<String>(&member(&answer, "result")?, "protocolVersion")
    });
    let version = version.and_then(|version| HeaderValue::try_from(version).ok());
    let headers =
        [(VERSION_HEADER, version), (SESSION_HEADER, answered.get(SESSION_HEADER).cloned())];
    headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The headers that repeat a modern message's version, method and subject.
pub fn mirroring(message: &BridgeClientMessage, version: &str) -> HeaderMap {
    let subject: Option<String> = match message.method.as_str() {
        "tools/call" | "prompts/get" => member(&message.params, "name"),
        "resources/read" => member(&message.params, "uri"),
        _ => None,
    };
    mcp_headers::of_version(version, &message.method, subject.as_deref())
}

/// By tool, the arguments that it wants repeated in headers.
#[derive(Default)]
pub struct HeaderArguments(HashMap<String, Vec<HeaderParameter>>);

impl HeaderArguments {
    /// From the answer to `tools/list`, which Doorward gives in one page.
    pub fn read(answer: &str) -> Self {
        let tools: Option<Vec<Box<RawValue>>> = match UpstreamMessage::read(answer.as_bytes()) {
            UpstreamMessage::Answer { answer: Ok(result), .. } => member(&result, "tools"),
            _ => None,
        };
        let tools = tools.into_iter().flatten().flat_map(|raw| Definition::read(raw, "name"));
        Self(
            tools
                .map(|(name, it)| (name, HeaderParameter::all_of(&it).unwrap_or_default()))
                .collect(),
        )
    }

    /// `None` if the tool is not known.
    pub fn headers(&self, call: &BridgeClientMessage) -> Option<HeaderMap> {
        let parameters = self.0.get(&member::<String>(&call.params, "name")?)?;
        let arguments = call.params.get("arguments").filter(|_| !parameters.is_empty());
        let arguments = arguments.map(|raw| Json::parse(raw.get().as_bytes(), JsonLimits::WIDEST));
        let arguments = arguments.and_then(Result::ok).unwrap_or_default();
        Some(parameters.iter().filter_map(|parameter| parameter.header(&arguments)).collect())
    }
}
