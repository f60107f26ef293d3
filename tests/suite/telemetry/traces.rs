use std::net::TcpListener;

use serde_json::json;

use super::{CALLER_SPAN, ENDPOINT, trace};
use crate::harness::{
    Collector, Door, FakeUpstream, Install, Mounted, Signal, Span, assert_mentions,
};

/// Its spans leave only when it stops.
async fn exporting_to(url: &str, upstream: &FakeUpstream) -> Mounted {
    let mut install = Install::with(&upstream.config("files")).await;
    install.set_env(ENDPOINT, url);
    install.set_env("OTEL_BSP_SCHEDULE_DELAY", "600000");
    Mounted::on(install, "files_read").await
}

#[track_caller]
fn named<'a>(spans: &'a [Span], name: &str) -> &'a Span {
    let found = spans.iter().find(|span| span.get("Name") == name);
    found.unwrap_or_else(|| panic!("no {name:?} in {spans:#?}"))
}

#[tokio::test]
#[ignore = "needs rotel"]
async fn one_trace_runs_from_the_callers_span_to_the_upstream_call() {
    let (collector, upstream) = (Collector::start().await, FakeUpstream::new());
    let mounted = exporting_to(&collector.url, &upstream).await;
    let (in_header, in_meta) = (trace(1), trace(2));
    let agent = mounted.agent.with_header("traceparent", &in_header.1);
    agent.rpc("tools/call", json!({"name": "files_read"})).await.rpc_result();
    let params = json!({"name": "files_read", "_meta": {"traceparent": in_meta.1}});
    agent.through(Door::ModernMcp).rpc("tools/call", params).await.rpc_result();
    assert!(mounted.server.stop(Signal::SIGTERM).await.success());

    assert_eq!(upstream.calls().len(), 2);
    for ((id, _), sent) in [in_header, in_meta].iter().zip(upstream.calls()) {
        let spans = collector.trace(id, 5).await;
        let request = named(&spans, "tools/call files_read");
        assert_eq!(request.get("Parent ID"), CALLER_SPAN);
        assert_eq!(request.get("Kind"), "SPAN_KIND_SERVER");
        assert_eq!(request.get("mcp.method.name"), "tools/call");
        assert_eq!(request.get("gen_ai.tool.name"), "files_read");
        assert_eq!(request.get("doorward.verdict"), "allowed");

        let children = spans.iter().filter(|span| span.get("Parent ID") == request.get("ID"));
        let children: Vec<_> = children.map(|span| span.get("Name")).collect();
        assert_eq!(children, ["decision", "commit", "tools/call read", "commit"]);

        let tool = named(&spans, "tools/call read");
        assert_eq!(tool.get("Kind"), "SPAN_KIND_CLIENT");
        let passed_on = format!("00-{id}-{}-01", tool.get("ID"));
        assert_eq!(sent.json["params"]["_meta"]["traceparent"], passed_on);
        assert_eq!(sent.headers["traceparent"], passed_on);
    }
}

#[tokio::test]
#[ignore = "needs rotel"]
async fn a_capture_is_traced_and_a_refusal_is_an_error_named_by_its_verdict() {
    let (collector, upstream) = (Collector::start().await, FakeUpstream::new());
    let mounted = exporting_to(&collector.url, &upstream).await;
    let (allowed, refused) = (trace(1), trace(2));
    let agent = mounted.agent.through(Door::Rest);
    let reply = agent.with_header("traceparent", &allowed.1).capture("Buy milk").await;
    agent.with_header("traceparent", &refused.1).call("capture", json!({})).await;
    mounted.server.stop(Signal::SIGTERM).await;

    let spans = collector.trace(&allowed.0, 5).await;
    assert_eq!(named(&spans, "POST /capture").get("doorward.call.id"), reply.receipt());
    assert_eq!(named(&spans, "execute_tool capture").get("Kind"), "SPAN_KIND_INTERNAL");
    let spans = collector.trace(&refused.0, 3).await;
    assert_eq!(named(&spans, "POST /capture").get("error.type"), "invalid_arguments");
    assert_eq!(named(&spans, "POST /capture").get("Status code"), "STATUS_CODE_ERROR");
}

#[tokio::test]
async fn with_traces_off_the_callers_context_reaches_the_upstream_untouched() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("files_read", &upstream.config("files")).await;
    let (_, parent) = trace(1);
    let agent = mounted.agent.with_header("traceparent", &parent).with_header("tracestate", "a=b");
    agent.call("files_read", json!({})).await.assert_allowed();
    let meta = json!({"traceparent": parent, "tracestate": "a=b"});
    mounted.agent.rpc("tools/call", json!({"name": "files_read", "_meta": meta})).await;

    assert_eq!(upstream.calls().len(), 2);
    for sent in upstream.calls() {
        assert_eq!(sent.json["params"]["_meta"], meta);
        assert_eq!(sent.headers["traceparent"], parent);
        assert_eq!(sent.headers["tracestate"], "a=b");
    }
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_calls_nor_the_stop() {
    let (silent, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), FakeUpstream::new());
    let mut install = Install::with(&upstream.config("files")).await;
    install.set_env(ENDPOINT, &format!("http://{}", silent.local_addr().unwrap()));
    // Past the suite's deadline, so that any wait for the collector fails the test.
    install.set_env("OTEL_EXPORTER_OTLP_TIMEOUT", "600000");
    install.set_env("OTEL_BSP_MAX_QUEUE_SIZE", "4");
    let mounted = Mounted::on(install, "files_read").await;
    for _ in 0..10 {
        mounted.call("files_read").await.assert_allowed();
    }
    assert!(mounted.server.stop(Signal::SIGTERM).await.success());
}

#[tokio::test]
async fn an_exporter_setting_that_cannot_work_stops_the_start_and_names_its_variable() {
    let mut install = Install::new().await;
    install.set_env(ENDPOINT, "localhost:4317");
    assert_mentions(&install.fails("serve").await, "ENDPOINT is not an HTTP address");

    let unused = TcpListener::bind("127.0.0.1:0").unwrap();
    install.set_env(ENDPOINT, &format!("http://{}", unused.local_addr().unwrap()));
    install.set_env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    let said = install.fails("serve").await;
    assert_mentions(&said, r#"PROTOCOL is "grpc", but traces are sent only as http/protobuf"#);
}
