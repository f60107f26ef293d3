//! The span of one request. The pipeline fills in the empty fields.

use axum::http::HeaderMap;
use tracing::{Span, field::Empty, info_span};

use crate::adapters::telemetry::propagation;
use crate::domain::primitives::Json;

/// `method` must be one that we serve: any other is a caller's free text.
pub fn mcp(method: &str, headers: &HeaderMap, params: &Json) -> Span {
    let span = open(method, headers, params);
    span.record("mcp.method.name", method);
    span
}

pub fn capture(headers: &HeaderMap) -> Span {
    let span = open("POST /capture", headers, &Json::Null);
    span.record("http.request.method", "POST").record("http.route", "/capture");
    span
}

fn open(name: &str, headers: &HeaderMap, params: &Json) -> Span {
    let span = info_span!(
        "request",
        otel.name = name,
        otel.kind = "server",
        otel.status_code = Empty,
        network.transport = "tcp",
        network.protocol.name = "http",
        http.request.method = Empty,
        http.route = Empty,
        mcp.method.name = Empty,
        gen_ai.operation.name = Empty,
        gen_ai.tool.name = Empty,
        gen_ai.prompt.name = Empty,
        "error.type" = Empty,
        doorward.tenant = Empty,
        doorward.call.id = Empty,
        doorward.verdict = Empty,
    );
    propagation::continue_trace(&span, headers, params);
    span
}
