//! The requests that go through the pipeline, and how their `params` become a call.

use std::sync::Arc;

use parking_lot::Mutex;
use tracing::Instrument;

use super::error::RpcError;
use super::method::CallKind;
use super::questions::{ClientRelay, QUESTION_PREFIX};
use super::reply_builder::McpReplyBuilder;
use super::request_context::McpRequestContext;
use super::response::McpResult;
use super::streaming::{QUESTION_KEY, QuestionChannel, RunningCall};
use super::{elicitation, mcp_headers};
use crate::adapters::mcp::protocol::{LogLevel, META_CAPABILITIES, META_LOG_LEVEL, ProtocolEra};
use crate::adapters::telemetry::propagation;
use crate::domain::primitives::{Json, JsonObject};
use crate::domain::tools::{Arguments, CallTarget, Door, InputKinds};
use crate::ports::inbound::CallRequest;
use crate::ports::tools::{CallContext, NotificationSender};

pub async fn make(
    post: &McpRequestContext,
    id: Json,
    era: ProtocolEra,
    kind: CallKind,
    params: Json,
) -> McpResult {
    let mut params = members(params);
    if let Some(state) = params
        .get("requestState")
        .and_then(Json::as_str)
        .filter(|it| it.starts_with(QUESTION_PREFIX))
    {
        let response = params.get("inputResponses").and_then(|all| all.get(QUESTION_KEY));
        return resume(post, id, state, response.cloned()).await;
    }
    let (target, arguments) = match split(kind, &mut params) {
        Ok(parts) => parts,
        Err(why) => return post.reject(&id, RpcError::InvalidParams(why)).await,
    };
    if let (ProtocolEra::Modern, CallTarget::Tool(tool)) = (era, &target)
        && let Some(schema) = post.agent.input_schema(tool).await
        && let Err(error) = mcp_headers::check_arguments(&post.headers, &schema, Some(&arguments))
    {
        return post.reject(&id, error).await;
    }

    propagation::adopt_headers(&post.headers, &mut params);
    let mut context = CallContext { params, ..CallContext::default() };
    let (on_hang_up, tracked) = match (era, post.session()) {
        (ProtocolEra::Legacy, Ok(session)) => {
            describe_legacy_caller(&mut context.params, post.memory.sessions.log_level(&session));
            let tracked = post.memory.sessions.track(session, &id, context.cancelled.clone());
            (context.left.clone(), Some(tracked))
        }
        _ => (context.cancelled.clone(), None),
    };
    if let (CallKind::Subscription, CallTarget::Resource(uri), Ok(session)) =
        (kind, &target, post.session())
    {
        context.subscriber = post.memory.subscriptions.subscribe(session, uri);
        if context.subscriber.is_none() {
            return post
                .reject(&id, RpcError::InvalidParams("this session has too many subscriptions"))
                .await;
        }
    }
    let id = Arc::new(Mutex::new(id));
    let kinds = input_kinds(post, era, &context.params);
    let asking = post.agent.connection().ok().filter(|_| !kinds.is_empty()).map(|connection| {
        let (relay, unsent) = ClientRelay::open(kinds);
        context.relay = Some(relay);
        QuestionChannel {
            unsent,
            open: post.memory.questions.clone(),
            connection,
            era,
            id: id.clone(),
        }
    });
    let streams = post.may_stream && wants_notifications(&context.params);
    let (sender, notifications) = streams.then(NotificationSender::queue).unzip();
    context.notifications = sender;

    let opens_links = elicitation::is_wanted(&mut context.params) && !target.is_completion();
    let asked = target.clone();
    let arguments = Arc::new(Arguments::new(arguments));
    let request = CallRequest { door: Door::Mcp, target, arguments, context };
    let agent = post.agent.clone();
    let call = async move {
        let reply = agent.call(request).await;
        drop(tracked);
        let id = id.lock().clone();
        McpReplyBuilder { id, era, target: asked, opens_links }.answer(reply, &agent.budget)
    };
    RunningCall::new(Box::pin(call.in_current_span()), notifications, asking, on_hang_up)
        .respond()
        .await
}

/// Takes up a call that asked its caller a question. It is the same call, and is not decided again.
async fn resume(
    post: &McpRequestContext,
    id: Json,
    state: &str,
    response: Option<Json>,
) -> McpResult {
    let open = post.agent.connection().ok().and_then(|of| post.memory.questions.take(of, state));
    let Some((answer, Some(mut running))) = open else {
        let why = "the call that asked this has ended, or is at another replica; it may have run";
        return post.reject(&id, RpcError::InvalidParams(why)).await;
    };
    if let Some(asking) = &running.asking {
        *asking.id.lock() = id;
    }
    running.notifications.take_if(|_| !post.may_stream);
    answer.give(response);
    running.respond().await
}

/// What the caller can be asked. One of the older era is asked in the stream of its reply.
fn input_kinds(post: &McpRequestContext, era: ProtocolEra, params: &JsonObject) -> InputKinds {
    match (era, post.session()) {
        (ProtocolEra::Legacy, Ok(session)) if post.may_stream => session.input_kinds(),
        _ => InputKinds::declared_in(
            params.get("_meta").and_then(|meta| meta.get(META_CAPABILITIES)),
        ),
    }
}

/// Takes what policy judges out of `params`. The rest travels beside it.
fn split(kind: CallKind, params: &mut JsonObject) -> Result<(CallTarget, Json), &'static str> {
    match kind {
        CallKind::Tool | CallKind::Prompt => {
            let Some(Json::String(name)) = params.remove("name") else {
                return Err("`name` must be a string");
            };
            let arguments = params.remove("arguments").filter(|sent| !matches!(sent, Json::Null));
            let target = if matches!(kind, CallKind::Tool) {
                CallTarget::Tool(name)
            } else {
                CallTarget::Prompt(name)
            };
            Ok((target, arguments.unwrap_or_else(Json::empty_object)))
        }
        CallKind::Resource | CallKind::Subscription => {
            let uri = params.get("uri").and_then(Json::as_str).ok_or("`uri` must be a string")?;
            Ok((CallTarget::Resource(uri.to_owned()), extract(params, &["uri"])))
        }
        CallKind::Completion => {
            let target = params.get("ref").and_then(completed).ok_or(
                "`ref` must be a `ref/prompt` with a `name`, or a `ref/resource` with a `uri`",
            )?;
            Ok((target, extract(params, &["ref", "argument", "context"])))
        }
    }
}

fn completed(reference: &Json) -> Option<CallTarget> {
    let text = |key| reference.get(key).and_then(Json::as_str);
    match text("type")? {
        "ref/prompt" => Some(CallTarget::PromptCompletion(text("name")?.to_owned())),
        "ref/resource" => Some(CallTarget::ResourceCompletion(text("uri")?.to_owned())),
        _ => None,
    }
}

fn extract(params: &mut JsonObject, keys: &[&str]) -> Json {
    Json::Object(keys.iter().filter_map(|key| params.remove_entry(*key)).collect())
}

fn members(value: Json) -> JsonObject {
    match value {
        Json::Object(members) => members,
        _ => JsonObject::new(),
    }
}

/// Says in `_meta`, as a modern caller would, what it wants logged.
fn describe_legacy_caller(params: &mut JsonObject, level: LogLevel) {
    let mut meta = params.remove("_meta").map(members).unwrap_or_default();
    meta.remove(META_CAPABILITIES);
    meta.insert(META_LOG_LEVEL.to_owned(), Json::String(level.name().to_owned()));
    params.insert("_meta".to_owned(), Json::Object(meta));
}

fn wants_notifications(params: &JsonObject) -> bool {
    let meta = params.get("_meta");
    meta.and_then(|meta| meta.get("progressToken").or(meta.get(META_LOG_LEVEL))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::primitives::{JsonLimits, to_text};

    fn params(text: &str) -> JsonObject {
        members(Json::parse(text.as_bytes(), JsonLimits::default()).unwrap())
    }

    #[test]
    fn what_policy_judges_does_not_also_travel_beside_the_call() {
        let mut sent =
            params(r#"{"ref":{"type":"ref/prompt","name":"p"},"argument":{},"context":{},"x":1}"#);
        let (target, arguments) = split(CallKind::Completion, &mut sent).unwrap();
        assert_eq!(target, CallTarget::PromptCompletion("p".into()));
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
