use super::*;
use crate::harness::{Loki, ReceiverMode, Signal};

/// Five entries, and no server yet.
async fn with_history(loki: &Loki) -> Install {
    let install = Install::with(&format!("[sinks.logs]\n{}", loki.keys())).await;
    for name in ["a", "b", "c", "d", "e"] {
        install.key(name).await;
    }
    install
}

#[tokio::test]
async fn a_backlog_keeps_its_own_times_in_one_stream_with_few_labels() {
    let loki = Loki::start().await;
    let install = with_history(&loki).await;
    backdate(&install, 0..2, Duration::from_hours(3)).await;
    let _server = install.serve().await;
    await_caught_up(&install, "logs").await;

    assert_eq!(entries(&loki.text().await), exported(&install).await);
    let streams = loki.streams().await;
    assert_eq!((streams.len(), streams[0].labels["tenant"].as_str()), (1, "default"));
    let (nanos, line) = &streams[0].values[0];
    let entry: Value = serde_json::from_str(line).unwrap();
    let time: jiff::Timestamp = entry["time"].as_str().unwrap().parse().unwrap();
    assert_eq!(nanos.parse::<i64>().unwrap() / 1_000_000, time.as_millisecond());
    assert!(loki.front.text().contains(r#""stream":{"job":"doorward","tenant":"default"}"#));
}

#[tokio::test]
async fn entries_that_are_too_far_behind_the_stream_arrive_under_new_timestamps() {
    let loki = Loki::start().await;
    let mounted = serving(&format!("[sinks.logs]\n{}", loki.keys())).await;
    await_caught_up(&mounted.install, "logs").await;
    let Mounted { server, install, .. } = mounted;
    server.stop(Signal::SIGTERM).await;
    let size = exported(&install).await.len();
    for name in ["a", "b", "c"] {
        install.key(name).await;
    }
    backdate(&install, size..size + 2, Duration::from_hours(2)).await;
    let _server = install.serve().await;
    await_caught_up(&install, "logs").await;
    assert_eq!(entries(&loki.text().await), exported(&install).await);
}

#[tokio::test]
async fn a_line_that_is_too_long_is_skipped_and_the_rest_arrive_once() {
    let loki = Loki::start().await;
    let install = with_history(&loki).await;
    rewrite(&install, 2..3, r#""v":1"#, &format!(r#""v":1,"pad":"{}""#, "x".repeat(300_000))).await;
    let _server = install.serve().await;
    await_caught_up(&install, "logs").await;

    let mut ledger = exported(&install).await;
    ledger.remove(2);
    assert_eq!(entries(&loki.text().await), ledger);
    assert_eq!(status(&install, "logs").await["rejected"], 1);
}

#[tokio::test]
async fn only_204_means_stored() {
    let loki = Loki::start().await;
    let install = with_history(&loki).await;
    loki.front.behave(ReceiverMode::Fail(260));
    let _server = install.serve().await;
    await_error(&install, "logs", "it answered 260").await;
    loki.front.behave(ReceiverMode::Fail(429));
    await_error(&install, "logs", "it answered 429").await;
    loki.front.behave(ReceiverMode::Accept);
    await_caught_up(&install, "logs").await;
    assert_eq!(entries(&loki.text().await), exported(&install).await);
}

#[tokio::test]
async fn loki_gets_a_token_or_a_password_and_may_demand_the_tenant_header() {
    let loki = Loki::start().await;
    let url = &loki.front.url;
    let mut mounted = serving(&format!("[sinks.logs]\nkind = 'loki'\nurl = '{url}'")).await;
    await_error(&mounted.install, "logs", "it answered 401").await;
    for (keys, header) in
        [("token = 'abc'", "Bearer abc"), ("username = 'me'\npassword = 'pw'", "Basic bWU6cHc=")]
    {
        assert!(mounted.reload(&format!("[sinks.logs]\n{}{keys}", loki.keys())).await);
        eventually(&format!("Loki gets {header}"), async || {
            mounted.call(TOOL).await.assert_allowed();
            loki.front.posts().last().is_some_and(|post| post.headers["authorization"] == header)
        })
        .await;
    }
}
