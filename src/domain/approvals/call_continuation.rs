//! An approved call may need several rounds with its upstream. We wrap the upstream's `requestState`
//! so that the next round names its approval, and no two rounds look alike.

use serde_json::value::to_raw_value;

use super::approval::Approval;
use crate::domain::primitives::{ApprovalId, Digest, Json, JsonObject, RawJsonObject};
use crate::domain::tools::Arguments;

const STATE: &str = "requestState";
const RESPONSES: &str = "inputResponses";
const META: &str = "_meta";
const MARK: &str = "doorward-approval:";
/// Each round is a call to the upstream, so one approval must not allow them without end.
const MAX_ROUNDS: usize = 32;
/// What the protocol itself puts in `_meta`, by prefix and by name.
const PROTOCOL_PREFIX: &str = "io.modelcontextprotocol/";
const PROTOCOL_KEYS: [&str; 3] = ["progressToken", "traceparent", "tracestate"];

const CAPABILITIES: [&str; 7] =
    ["elicitation", "form", "url", "sampling", "context", "tools", "roots"];
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// A request that claims to continue an approved call.
#[derive(Debug, Clone)]
pub struct CallContinuation {
    pub approval: ApprovalId,
    pub digest: Digest,
    upstream_state: Option<String>,
}

impl CallContinuation {
    pub fn from_params(params: &JsonObject) -> Option<Self> {
        let wrapped = params.get(STATE)?.as_str()?;
        let mut parts = wrapped.strip_prefix(MARK)?.splitn(3, ':');
        let approval = parts.next()?.parse().ok()?;
        Some(Self {
            approval,
            digest: Digest::of(wrapped),
            upstream_state: parts.nth(1).map(str::to_owned),
        })
    }

    /// If `result` asks for more input, wraps its state and returns the digest of the round to come.
    pub fn issue(result: &mut RawJsonObject, approval: &Approval) -> Option<Digest> {
        let text = |key| serde_json::from_str::<String>(result.get(key)?.get()).ok();
        text("resultType")
            .filter(|kind| kind == "input_required" && approval.runs.len() < MAX_ROUNDS)?;
        let upstream_state = text(STATE).map(|state| format!(":{state}")).unwrap_or_default();
        let wrapped = format!("{MARK}{}:{}{upstream_state}", approval.id, approval.revision);
        result.insert(STATE.to_owned(), to_raw_value(&wrapped).ok()?);
        Some(Digest::of(wrapped))
    }
}

/// Whether a call brings an upstream's state or a client's answers, which no human is shown.
pub fn brings_answers(params: &JsonObject) -> bool {
    params.contains_key(STATE) || params.contains_key(RESPONSES)
}

/// What may travel beside an approved call's arguments. The human saw nothing else, so `_meta` keeps
/// only the protocol's own members, a first round brings no state or answers, and a later one only
/// what its upstream asked for.
pub fn approved_params(params: &JsonObject, continuation: Option<&CallContinuation>) -> JsonObject {
    let mut approved = JsonObject::new();
    if let Some(Json::Object(meta)) = params.get(META) {
        let mut meta = meta.clone();
        meta.retain(|key, _| key.starts_with(PROTOCOL_PREFIX) || PROTOCOL_KEYS.contains(&&**key));
        approved.insert(META.to_owned(), Json::Object(meta));
    }
    if let Some(CallContinuation { upstream_state, .. }) = continuation {
        approved.extend(params.get(RESPONSES).map(|sent| (RESPONSES.to_owned(), sent.clone())));
        approved
            .extend(upstream_state.clone().map(|state| (STATE.to_owned(), Json::String(state))));
    }
    approved
}

/// Those answers and that state, as the upstream would get them. `None` if the agent chose neither.
pub fn answers_in(params: &JsonObject, continuation: Option<&CallContinuation>) -> Option<Json> {
    let responses = params.get(RESPONSES).cloned();
    let state = match continuation {
        Some(_) if responses.is_none() => return None,
        Some(continuation) => continuation.upstream_state.clone().map(Json::String),
        None => params.get(STATE).cloned(),
    };
    let members = [(RESPONSES, responses), (STATE, state)].into_iter();
    let members: JsonObject = members.filter_map(|(key, it)| Some((key.to_owned(), it?))).collect();
    (!members.is_empty()).then_some(Json::Object(members))
}

/// Narrows [`approved_params`] for a call that was held for what it could carry out. Nothing is
/// left in which an agent can write, but for the answers that its human saw.
pub fn without_free_text(mut params: JsonObject, answers: Option<&Arguments>) -> JsonObject {
    params.remove(RESPONSES);
    if let Some(Json::Object(meta)) = params.get_mut(META) {
        meta.retain(|key, value| match key.strip_prefix(PROTOCOL_PREFIX) {
            Some("logLevel") => value.as_str().is_some_and(|level| LOG_LEVELS.contains(&level)),
            Some("clientCapabilities") => keep_capabilities(value, 2),
            // The upstream is sent a token of ours in its place.
            _ => key == "progressToken",
        });
    }
    if let Some(Json::Object(answers)) = answers.map(Arguments::json) {
        params.extend(answers.clone());
    }
    params
}

fn keep_capabilities(value: &mut Json, depth: usize) -> bool {
    let Json::Object(members) = value else { return false };
    members.retain(|key, value| {
        depth > 0 && CAPABILITIES.contains(&key.as_str()) && keep_capabilities(value, depth - 1)
    });
    true
}
