//! W3C trace context, which MCP carries in `_meta` and HTTP in headers.

use std::collections::HashMap;

use axum::http::{HeaderMap, HeaderValue};
use opentelemetry::{Context, propagation::TextMapPropagator, trace::TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::domain::primitives::{Json, JsonObject};

const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";
/// The length of `tracestate` that the standard asks everyone to pass on.
const MAX_BYTES: usize = 512;

/// Makes `span` a child of the caller's. `_meta` comes first: a header may be a proxy's.
pub fn continue_trace(span: &Span, headers: &HeaderMap, params: &Json) {
    if span.is_disabled() {
        return;
    }
    let in_meta = params.get("_meta").and_then(|meta| meta.get(PARENT)?.as_str());
    if let Some(parent) = in_meta.and_then(parse).or_else(|| parse(header(headers, PARENT)?)) {
        // This fails only for a span that has been entered.
        let _ = span.set_parent(parent);
    }
}

/// Lets a context that came only in headers travel on, as one in `_meta` does.
pub fn adopt_headers(headers: &HeaderMap, params: &mut JsonObject) {
    if header(headers, PARENT).and_then(parse).is_some()
        && let Json::Object(meta) = params.entry("_meta".into()).or_insert_with(Json::empty_object)
        && !meta.contains_key(PARENT)
    {
        let sent = [PARENT, STATE].into_iter().filter_map(|key| Some((key, header(headers, key)?)));
        meta.extend(sent.map(|(key, text)| (key.to_owned(), Json::String(text.to_owned()))));
    }
}

/// Names the current span as the parent of what an upstream does. With traces off there is none,
/// and `meta` stays as the caller sent it.
pub fn pass_on(meta: &mut JsonObject) {
    let span = Span::current();
    if span.is_disabled() {
        return;
    }
    let mut fields = HashMap::new();
    TraceContextPropagator::new().inject_context(&span.context(), &mut fields);
    meta.extend(fields.remove_entry(PARENT).map(|(key, text)| (key, Json::String(text))));
}

/// The context in `meta` again, as headers, if it is well formed.
pub fn as_headers(meta: &JsonObject) -> HeaderMap {
    let text = |key| meta.get(key)?.as_str().filter(|text| text.len() <= MAX_BYTES);
    let mut headers = HeaderMap::new();
    if text(PARENT).and_then(parse).is_some() {
        for key in [PARENT, STATE] {
            if let Some(value) = text(key).and_then(|text| HeaderValue::from_str(text).ok()) {
                headers.insert(key, value);
            }
        }
    }
    headers
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Leaves out `tracestate`, which is a caller's free text and would be exported with every span.
fn parse(traceparent: &str) -> Option<Context> {
    let traceparent = Some(traceparent).filter(|text| text.len() <= MAX_BYTES)?;
    let fields = HashMap::from([(PARENT.to_owned(), traceparent.to_owned())]);
    let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &fields);
    let is_valid = context.span().span_context().is_valid();
    is_valid.then_some(context)
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    fn header_names(parent: &str, state: &str) -> Vec<String> {
        let meta = [(PARENT, parent), (STATE, state)];
        let meta = meta.map(|(key, text)| (key.to_owned(), Json::String(text.to_owned())));
        as_headers(&meta.into()).keys().map(ToString::to_string).collect()
    }

    #[test]
    fn only_a_well_formed_context_becomes_headers() {
        assert_eq!(header_names(VALID, "a=b"), [PARENT, STATE]);
        assert_eq!(header_names(VALID, "a=b\r\nx-other: 1"), [PARENT]);
        assert_eq!(header_names(VALID, &"a".repeat(MAX_BYTES + 1)), [PARENT]);
        assert!(header_names("00-0-0-01", "a=b").is_empty());
    }
}
