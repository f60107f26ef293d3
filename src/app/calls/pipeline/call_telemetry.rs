//! What a call tells traces and metrics: names from the registry and the config, and never a
//! caller's or a tool's text. The current span is the request's, which its door opened.

use std::time::Duration;

use metrics::{counter, histogram};
use tracing::{
    Span,
    field::{Empty, display},
    info_span,
};

use crate::domain::primitives::TenantName;
use crate::domain::tools::{Action, CallTarget, Door, Outcome, ToolKind, ToolSourceId, Verdict};
use crate::ports::inbound::{CallError, CallReply, CallRequest};

const EXECUTE_TOOL: &str = "execute_tool";

/// Only for a target that the registry has.
pub fn target_found(request: &CallRequest) {
    let span = Span::current();
    match (request.door, &request.target) {
        (Door::Mcp, CallTarget::Tool(name)) => {
            span.record("gen_ai.operation.name", EXECUTE_TOOL).record("gen_ai.tool.name", name);
        }
        (Door::Mcp, CallTarget::Prompt(name)) => _ = span.record("gen_ai.prompt.name", name),
        _ => {}
    }
}

/// For an upstream this is an MCP client's span, with the name that the upstream knows.
pub fn tool_span(action: &Action) -> Span {
    let (tool, name) = (&action.tool, action.tool.own_name.as_str());
    let (method, tool_name, prompt_name) = match (tool.kind, action.is_completion) {
        (_, true) => ("completion/complete", None, None),
        (ToolKind::Tool, false) => ("tools/call", Some(name), None),
        (ToolKind::Prompt, false) => ("prompts/get", None, Some(name)),
        (ToolKind::Resources | ToolKind::Instructions, false) => ("resources/read", None, None),
    };
    let method = matches!(tool.source, ToolSourceId::Upstream(_)).then_some(method);
    let words = [method.or(Some(EXECUTE_TOOL)), tool_name, prompt_name];
    info_span!(
        "tool",
        otel.name = words.into_iter().flatten().collect::<Vec<_>>().join(" "),
        otel.kind = if method.is_some() { "client" } else { "internal" },
        otel.status_code = Empty,
        mcp.method.name = method,
        gen_ai.operation.name = tool_name.and(Some(EXECUTE_TOOL)),
        gen_ai.tool.name = tool_name,
        gen_ai.prompt.name = prompt_name,
        "error.type" = Empty,
        doorward.source = %tool.source,
    )
}

pub fn tool_ended(tool_span: Span, outcome: Outcome) {
    let error = match outcome {
        Outcome::Ok => return,
        Outcome::Error => "tool_error",
        Outcome::Unknown => "outcome_unknown",
    };
    fail(&tool_span, error);
    fail(&Span::current(), error);
}

pub fn call_ended(tenant: &TenantName, ending: &Result<CallReply, CallError>, took: Duration) {
    let span = Span::current();
    span.record("doorward.tenant", tenant.as_str());
    let reply = match ending {
        Ok(reply) => reply,
        Err(denied) => {
            if matches!(denied, CallError::Throttled { .. }) {
                counter!("doorward_throttled_calls_total", "tenant" => tenant.to_string())
                    .increment(1);
            }
            return fail(&span, denied.into());
        }
    };
    let verdict: &'static str = reply.verdict().into();
    span.record("doorward.call.id", display(reply.call)).record("doorward.verdict", verdict);
    if !matches!(reply.verdict(), Verdict::Allowed | Verdict::ApprovalRequired) {
        fail(&span, verdict);
    }
    let labels = [("tenant", tenant.to_string()), ("verdict", verdict.to_owned())];
    counter!("doorward_calls_total", &labels).increment(1);
    histogram!("doorward_call_duration_seconds", &labels).record(took);
}

fn fail(span: &Span, error: &'static str) {
    span.record("error.type", error).record("otel.status_code", "error");
}
