use std::{fs::File, net::TcpListener, process::Command};

use serde_json::json;

use super::METRICS;
use crate::harness::{FakeUpstream, Install, Mounted, Server, assert_mentions, eventually};

const FAILING_SINK: &str = "[sinks.copy]\nkind = 'file'\npath = 'missing/ledger.jsonl'\n";

/// A server on which every metric has a value.
async fn busy(upstream: &FakeUpstream) -> Mounted {
    let config = format!("{METRICS}{FAILING_SINK}{}", upstream.config("files"));
    let mounted = Mounted::offering("files_read", &config).await;
    mounted.call("files_read").await.assert_allowed();
    assert_eq!(mounted.call("files_delete").await.verdict, "approval_required");
    assert_eq!(mounted.server.agent("guess").rpc("ping", json!({})).await.status, 401);
    while mounted.agent.call_request("capture", "{}").await.status != 429 {}
    await_line(&mounted.server, r#"doorward_pending_approvals{tenant="default"} 1"#).await;
    await_line(&mounted.server, r#"doorward_sink_up{tenant="default",sink="copy"} 0"#).await;
    mounted
}

async fn await_line(server: &Server, line: &str) {
    let is_shown = async || server.metrics().await.lines().any(|shown| shown == line);
    eventually(&format!("the metrics show {line}"), is_shown).await;
}

#[tokio::test]
async fn metrics_count_calls_and_follow_approvals_and_upstreams() {
    let mut upstream = FakeUpstream::new();
    let mounted = busy(&upstream).await;
    await_line(&mounted.server, r#"doorward_upstream_up{tenant="default",source="files"} 1"#).await;

    let page = mounted.server.metrics().await;
    for line in [
        r#"doorward_calls_total{tenant="default",verdict="allowed"} 1"#,
        r#"doorward_calls_total{tenant="default",verdict="approval_required"} 1"#,
        r#"doorward_call_duration_seconds_count{tenant="default",verdict="allowed"} 1"#,
        r#"doorward_throttled_calls_total{tenant="default"} 1"#,
        "doorward_authentication_failures_total 1",
    ] {
        assert_mentions(&page, &format!("\n{line}\n"));
    }
    assert_mentions(&page, r#"doorward_commit_batch_size_bucket{tenant="default",le="512"}"#);
    assert_mentions(&page, "doorward_commit_duration_seconds_bucket");
    assert!(!page.contains("files_read") && !page.contains("chat"), "{page}");
    assert_eq!(mounted.server.get("/metrics").await.status, 404);

    upstream.stop().await;
    mounted.call("files_read").await;
    await_line(&mounted.server, r#"doorward_upstream_up{tenant="default",source="files"} 0"#).await;
}

#[tokio::test]
async fn metrics_follow_a_sinks_lag() {
    let install = Install::with(&format!("{METRICS}{FAILING_SINK}")).await;
    install.key("chat").await;
    let server = install.serve().await;
    let lag = r#"doorward_sink_lag_entries{tenant="default",sink="copy"}"#;
    await_line(&server, &format!("{lag} {}", install.ledger().await.len())).await;
    install.files.write("missing/ledger.jsonl", "");
    await_line(&server, &format!("{lag} 0")).await;
    await_line(&server, r#"doorward_sink_up{tenant="default",sink="copy"} 1"#).await;
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn promtool_finds_no_fault_in_the_metrics() {
    let upstream = FakeUpstream::new();
    let mounted = busy(&upstream).await;
    let files = &mounted.install.files;
    files.write("metrics.txt", mounted.server.metrics().await);

    let page = File::open(files.path("metrics.txt")).unwrap();
    let checked = Command::new("promtool").args(["check", "metrics"]).stdin(page).output().unwrap();
    assert!(checked.status.success(), "{checked:?}");
}

#[tokio::test]
async fn a_metrics_port_that_is_taken_stops_the_start_and_names_the_key() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!("[telemetry]\nmetrics_listen = '{}'", taken.local_addr().unwrap());
    let said = Install::with(&config).await.fails("serve").await;
    assert_mentions(&said, "`telemetry.metrics_listen`");
}
