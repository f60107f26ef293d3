//! The requests that go through the pipeline, and how their `params` become a call.

use std::sync::Arc;

use tracing::Instrument;

use super::{
    Answered, Post, elicitation, era::Era, error::RpcError, mirror, reply::Asked, running::Running,
};
use crate::{
    adapters::{
        protocol::{LogLevel, META_CAPABILITIES, META_LOG_LEVEL},
        telemetry::propagation,
    },
    domain::{
        action::{Arguments, Door, Target},
        json::{Json, Object},
    },
    ports::{
        agent_gate::CallRequest,
        exchange::{Exchange, Notices},
    },
};

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Tool,
    Prompt,
    Resource,
    Completion,
}

pub async fn make(post: &Post, id: Json, era: Era, kind: Kind, params: Json) -> Answered {
    let mut params = members(params);
    let (target, arguments) = match split(kind, &mut params) {
        Ok(parts) => parts,
        Err(why) => return post.reject(&id, RpcError::InvalidParams(why)).await,
    };
    if let (Era::Modern, Target::Tool(tool)) = (era, &target)
        && let Some(schema) = post.visitor.input_schema(tool).await
        && let Err(error) = mirror::check_arguments(&post.headers, &schema, Some(&arguments))
    {
        return post.reject(&id, error).await;
    }

    propagation::adopt_headers(&post.headers, &mut params);
    let mut exchange = Exchange { params, ..Exchange::default() };
    let (on_hang_up, tracked) = match (era, post.session()) {
        (Era::Legacy, Ok(session)) => {
            describe_legacy_caller(&mut exchange.params, post.sessions.log_level(&session));
            let tracked = post.sessions.track(session, &id, exchange.cancelled.clone());
            (exchange.left.clone(), Some(tracked))
        }
        _ => (exchange.cancelled.clone(), None),
    };
    let streams = post.may_stream && wants_notices(&exchange.params);
    let (sender, notices) = streams.then(Notices::queue).unzip();
    exchange.notices = sender;

    let opens_links = elicitation::is_wanted(&mut exchange.params) && !target.is_completion();
    let asked = Asked { id, era, target: target.clone(), opens_links };
    let arguments = Arc::new(Arguments::new(arguments));
    let request = CallRequest { door: Door::Mcp, target, arguments, exchange };
    let visitor = post.visitor.clone();
    let call = async move {
        let reply = visitor.call(request).await;
        drop(tracked);
        asked.answer(reply, &visitor.claim)
    };
    Running::new(Box::pin(call.in_current_span()), notices, on_hang_up).respond().await
}

/// Takes what policy judges out of `params`. The rest travels beside it.
fn split(kind: Kind, params: &mut Object) -> Result<(Target, Json), &'static str> {
    match kind {
        Kind::Tool | Kind::Prompt => {
            let Some(Json::String(name)) = params.remove("name") else {
                return Err("`name` must be a string");
            };
            let arguments = params.remove("arguments").filter(|sent| !matches!(sent, Json::Null));
            let target =
                if matches!(kind, Kind::Tool) { Target::Tool(name) } else { Target::Prompt(name) };
            Ok((target, arguments.unwrap_or_else(Json::empty_object)))
        }
        Kind::Resource => {
            let uri = params.get("uri").and_then(Json::as_str).ok_or("`uri` must be a string")?;
            Ok((Target::Resource(uri.to_owned()), extract(params, &["uri"])))
        }
        Kind::Completion => {
            let target = params.get("ref").and_then(completed).ok_or(
                "`ref` must be a `ref/prompt` with a `name`, or a `ref/resource` with a `uri`",
            )?;
            Ok((target, extract(params, &["ref", "argument", "context"])))
        }
    }
}

fn completed(reference: &Json) -> Option<Target> {
    let text = |key| reference.get(key).and_then(Json::as_str);
    match text("type")? {
        "ref/prompt" => Some(Target::PromptCompletion(text("name")?.to_owned())),
        "ref/resource" => Some(Target::ResourceCompletion(text("uri")?.to_owned())),
        _ => None,
    }
}

fn extract(params: &mut Object, keys: &[&str]) -> Json {
    Json::Object(keys.iter().filter_map(|key| params.remove_entry(*key)).collect())
}

fn members(value: Json) -> Object {
    match value {
        Json::Object(members) => members,
        _ => Object::new(),
    }
}

/// Says in `_meta`, as a modern caller would, what it wants logged. It can be asked for no input.
fn describe_legacy_caller(params: &mut Object, level: LogLevel) {
    let mut meta = params.remove("_meta").map(members).unwrap_or_default();
    meta.remove(META_CAPABILITIES);
    meta.insert(META_LOG_LEVEL.to_owned(), Json::String(level.name().to_owned()));
    params.insert("_meta".to_owned(), Json::Object(meta));
}

fn wants_notices(params: &Object) -> bool {
    let meta = params.get("_meta");
    meta.and_then(|meta| meta.get("progressToken").or(meta.get(META_LOG_LEVEL))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::json::{JsonLimits, to_text};

    fn params(text: &str) -> Object {
        members(Json::parse(text.as_bytes(), JsonLimits::default()).unwrap())
    }

    #[test]
    fn what_policy_judges_does_not_also_travel_beside_the_call() {
        let mut sent =
            params(r#"{"ref":{"type":"ref/prompt","name":"p"},"argument":{},"context":{},"x":1}"#);
        let (target, arguments) = split(Kind::Completion, &mut sent).unwrap();
        assert_eq!(target, Target::PromptCompletion("p".into()));
        assert_eq!(members(arguments).keys().collect::<Vec<_>>(), ["argument", "context", "ref"]);
        assert_eq!(to_text(&sent), r#"{"x":1}"#);
    }

    #[test]
    fn a_legacy_caller_gets_its_log_level_and_loses_any_capabilities() {
        let mut sent = params(&format!(r#"{{"_meta":{{"{META_CAPABILITIES}":{{}},"a":1}}}}"#));
        describe_legacy_caller(&mut sent, LogLevel::default());
        assert_eq!(to_text(&sent), format!(r#"{{"_meta":{{"a":1,"{META_LOG_LEVEL}":"info"}}}}"#));
    }
}
