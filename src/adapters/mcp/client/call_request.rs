//! Writes the request that carries out an action.

use reqwest::header::HeaderMap;

use super::mcp_headers;
use super::mcp_headers::HeaderParameter;
use super::message::{OutgoingRequest, RequestBuilder};
use super::notifications::PROGRESS_TOKEN;
use super::session::UpstreamSession;
use crate::adapters::mcp::protocol::{META_CAPABILITIES, ProtocolEra};
use crate::adapters::telemetry::propagation;
use crate::domain::primitives::{Json, JsonObject};
use crate::domain::tools::{Action, ToolKind};
use crate::ports::tools::CallContext;

/// The `params` that only we write: all but `_meta` say what runs, and were decided on.
/// There are no tasks, so a call that asks for one runs as any other.
const OURS: [&str; 8] = ["name", "arguments", "uri", "ref", "argument", "context", "task", "_meta"];

pub fn request(
    session: &UpstreamSession,
    action: &Action,
    context: &CallContext,
    parameters: &[HeaderParameter],
) -> OutgoingRequest {
    let (id, name, arguments) = (session.next_id(), &action.tool.own_name, action.arguments.json());
    let (method, subject) = match (action.tool.kind, action.is_completion) {
        (_, true) => ("completion/complete", None),
        (ToolKind::Tool, false) => ("tools/call", Some(name.as_str())),
        (ToolKind::Prompt, false) => ("prompts/get", Some(name.as_str())),
        (ToolKind::Resources | ToolKind::Instructions, false) => {
            ("resources/read", arguments.get("uri").and_then(Json::as_str))
        }
    };
    let mut draft = RequestBuilder::new(id, method);
    add_action(&mut draft, action);
    for (key, value) in context.params.iter().filter(|(key, _)| !is_ours(key)) {
        draft.add(key, value);
    }
    let meta = meta(id, session.era, context);
    if !meta.is_empty() {
        draft.add("_meta", &meta);
    }
    let request = draft.finish(match session.era {
        ProtocolEra::Legacy => HeaderMap::new(),
        ProtocolEra::Modern => {
            let mut headers = mcp_headers::standard(method, subject);
            headers.extend(parameters.iter().filter_map(|parameter| parameter.header(arguments)));
            headers
        }
    });
    OutgoingRequest { trace: propagation::as_headers(&meta), ..request }
}

fn add_action(draft: &mut RequestBuilder, action: &Action) {
    let tool = &action.tool;
    if tool.kind != ToolKind::Resources && !action.is_completion {
        draft.add("name", &tool.own_name);
        draft.add_verbatim("arguments", action.arguments.canonical());
    } else if let Json::Object(members) = action.arguments.json() {
        for (key, value) in members {
            match value {
                Json::Object(reference) if key == "ref" && tool.kind == ToolKind::Prompt => {
                    let mut reference = reference.clone();
                    reference.insert("name".to_owned(), Json::String(tool.own_name.clone()));
                    draft.add(key, &reference);
                }
                _ => draft.add(key, value),
            }
        }
    }
}

/// Go's JSON decoder takes `Name` for `name`, so no spelling of these may pass.
fn is_ours(key: &str) -> bool {
    OURS.iter().any(|ours| caseless::default_caseless_match_str(ours, key))
}

fn meta(id: u64, era: ProtocolEra, context: &CallContext) -> JsonObject {
    let mut meta = match context.params.get("_meta") {
        Some(Json::Object(meta)) => meta.clone(),
        _ => JsonObject::new(),
    };
    // Callers choose their tokens alone, so two may choose the same.
    if meta.remove(PROGRESS_TOKEN).is_some()
        && let Ok(token) = serde_json::value::to_raw_value(&id)
    {
        meta.insert(PROGRESS_TOKEN.to_owned(), Json::Number(token));
    }
    if let Some(relay) = &context.relay {
        meta.entry(META_CAPABILITIES.to_owned())
            .or_insert_with(|| Json::Object(relay.kinds().capabilities()));
    }
    propagation::pass_on(&mut meta);
    era.adapt(&mut meta);
    meta
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::primitives::to_text;
    use crate::domain::testing::fixtures::json;

    fn context(params: &str) -> CallContext {
        let Json::Object(params) = json(params) else { panic!("{params}") };
        CallContext { params, ..CallContext::default() }
    }

    #[test]
    fn no_spelling_of_a_decided_member_passes_through() {
        assert!(["name", "Name", "ARGUMENTS", "argumentſ", "URI"].into_iter().all(is_ours));
        assert!(!is_ours("requestState"));
    }

    #[test]
    fn an_older_upstream_gets_our_progress_token_and_no_modern_keys() {
        let sent =
            r#"{"_meta":{"progressToken":"p","io.modelcontextprotocol/logLevel":"info","x":1}}"#;
        assert_eq!(
            to_text(&meta(9, ProtocolEra::Legacy, &context(sent))),
            r#"{"progressToken":9,"x":1}"#
        );
    }

    #[test]
    fn a_modern_upstream_gets_the_capabilities_of_the_caller_or_none() {
        let key = "io.modelcontextprotocol/clientCapabilities";
        let sent = format!(r#"{{"_meta":{{"{key}":{{"roots":{{}}}}}}}}"#);
        assert_eq!(
            meta(1, ProtocolEra::Modern, &context(&sent))[key].canonical(),
            r#"{"roots":{}}"#
        );
        assert_eq!(meta(1, ProtocolEra::Modern, &context("{}"))[key].canonical(), "{}");
    }
}
