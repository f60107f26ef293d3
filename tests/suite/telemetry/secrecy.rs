//! What callers, notes, upstreams and secrets say reaches no sink, log, metric or span.

use serde_json::{Value, json};

use super::{ENDPOINT, METRICS, trace};
use crate::harness::{
    Answer, Collector, Door, FakeUpstream, Install, Mounted, Receiver, ReceiverMode, Script,
    Signal, assert_mentions, eventually,
};

const MARKER: &str = "zqmarker";
const TOKEN: &str = "zqmarker-static-token-of-enough-length";
const HUMAN_TOKEN: &str = "zqmarker-human-token-of-enough-length";
const UPSTREAM_TOKEN: &str = "zqmarker-upstream";

/// One sink of each kind, and one that fails, all with the marker in their secrets.
fn sinks(working: &Receiver, failing: &Receiver) -> String {
    let (url, failing, secret) = (&working.url, &failing.url, MARKER.repeat(4));
    format!(
        "[sinks]
        file = {{ kind = 'file', path = 'sink.jsonl' }}
        loki = {{ kind = 'loki', url = '{url}/{MARKER}', username = 'a', password = '{MARKER}' }}
        ntfy = {{ kind = 'ntfy', url = '{url}', topic = 'a', token = '{MARKER}', events = ['*'] }}
        hook = {{ kind = 'webhook', url = '{url}/{MARKER}', secret = 'whsec_{secret}' }}
        dead = {{ kind = 'loki', url = '{failing}/{MARKER}', token = '{MARKER}' }}\n"
    )
}

/// Waits until the sinks have had everything, and returns all that they got and that is said of them.
async fn seen_of_sinks(install: &Install, working: &Receiver) -> String {
    eventually("each sink has caught up or failed", async || {
        let sinks = install.list("sink list").await;
        let is_settled = |sink: &Value| sink["lag"] == 0 || sink["last_error"].is_string();
        sinks.as_array().unwrap().iter().all(is_settled)
    })
    .await;
    let posted = working.text();
    assert_mentions(&posted, "key:chat wants to run files_delete");
    let said = install.succeeds("sink list").await + &install.fails("check").await;
    assert_mentions(&said, "it answered 500");
    posted + &install.files.read("sink.jsonl") + &said
}

/// Plants the marker everywhere, and checks the sinks, the log and the metrics. Returns the API key.
async fn plant_markers(collector: Option<&Collector>) -> String {
    let upstream = FakeUpstream::with(Script { token: Some(UPSTREAM_TOKEN), ..Script::default() });
    let (working, failing) = (Receiver::start().await, Receiver::start().await);
    failing.behave(ReceiverMode::Fail(500));
    let config = format!(
        "token = '{TOKEN}'\nhuman_token = '{HUMAN_TOKEN}'\n{METRICS}{}{}\
         headers = {{ authorization = 'Bearer {UPSTREAM_TOKEN}' }}",
        sinks(&working, &failing),
        upstream.config("files")
    );
    let mut install = Install::with(&config).await;
    install.set_env("DOORWARD_LOG", "trace");
    if let Some(collector) = collector {
        install.set_env(ENDPOINT, &collector.url);
        install.set_env("OTEL_EXPORTER_OTLP_HEADERS", &format!("authorization={MARKER}"));
    }
    let Mounted { agent, server, key, install } = Mounted::on(install, "files_read").await;
    upstream.answer("write", Answer::Error(json!({"code": -32000, "message": MARKER})));

    let uri = format!("fake://day/{MARKER}");
    for door in Door::ALL {
        let agent = agent.through(door).with_header("traceparent", &trace(1).1);
        let agent = agent.with_header("tracestate", &format!("a={MARKER}"));
        let path = agent.capture(&format!("# {MARKER}\n{door:?}")).await.path();
        agent.read(&path).await.assert_allowed();
        agent.read(&format!("{MARKER}.md")).await;
        agent.find(MARKER).await;
        for tool in ["files_read", "files_write", "files_delete", "capture", MARKER] {
            agent.call_request(tool, &json!({"path": MARKER, MARKER: 1}).to_string()).await;
        }
        agent.rpc(MARKER, json!({})).await;
        agent.rpc("prompts/get", json!({"name": MARKER})).await;
        agent.rpc("resources/read", json!({"uri": uri})).await.rpc_result();
        let mut listing = agent.message("tools/list", json!({"_meta": {"traceparent": MARKER}}));
        listing["id"] = MARKER.into();
        agent.rpc("tools/list", json!({})).body(listing.to_string()).await.rpc_result();
        server.agent(MARKER).through(door).call_request("capture", "{}").await;
    }
    let held = install.list("approval list").await[0].take();
    let id = held["approvalRequestId"].as_str().unwrap();
    let denial =
        json!({"decision": "DENY", "actionDigest": held["actionDigest"], "rationale": MARKER});
    let decision = server.agent(HUMAN_TOKEN).post(&format!("/human/approvals/{id}/decision"));
    assert_eq!(decision.body(denial.to_string()).await.status, 200);
    let last = server.agent(TOKEN).with_header("traceparent", &trace(2).1);
    last.rpc("ping", json!({})).await.rpc_result();

    let metrics = server.metrics().await;
    assert_mentions(&metrics, "doorward_calls_total");
    for seen in [metrics, seen_of_sinks(&install, &working).await] {
        assert!(!seen.contains(MARKER) && !seen.contains(&key), "{seen}");
    }
    server.stop(Signal::SIGTERM).await;
    for secret in [MARKER, &key] {
        let mut holders = install.files.files_holding(secret);
        holders.retain(|file| file.extension().is_some_and(|ending| ending == "log"));
        assert!(holders.is_empty(), "{secret} is in {holders:?}");
    }
    key
}

#[tokio::test]
async fn no_marker_reaches_a_sink_the_most_detailed_log_or_the_metrics() {
    plant_markers(None).await;
}

#[tokio::test]
#[ignore = "needs rotel"]
async fn no_marker_reaches_a_span() {
    let collector = Collector::start().await;
    let key = plant_markers(Some(&collector)).await;
    collector.trace(&trace(2).0, 1).await;
    let spans = collector.printed();
    assert_mentions(&spans, "resources/read");
    assert_mentions(&spans, "tool_error");
    assert!(!spans.contains(MARKER) && !spans.contains(&key), "{spans}");
}
