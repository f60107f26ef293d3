//! Upstreams that hang, fail or stall, and callers that would keep them busy.

use std::time::Instant;

use serde_json::json;

use crate::{
    harness::{Answer, ChildUpstream, FakeUpstream, Mounted, Signal, eventually},
    telemetry::METRICS,
};

#[tokio::test]
async fn a_loop_of_listings_reaches_an_upstream_once_in_five_seconds() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    let (start, before) = (Instant::now(), upstream.admitted("tools/list").len());
    while start.elapsed().as_secs() < 2 {
        mounted.agent.tools().await;
    }
    let listings = upstream.admitted("tools/list").len() - before;
    assert!(listings as u64 <= 2 + start.elapsed().as_secs() / 5, "{listings}");
}

#[tokio::test]
async fn a_child_that_hangs_is_reported_and_replaced() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_env", &(child.config("sh") + "timeout = '1s'")).await;
    mounted.agent.call("sh_hang", json!({"path": "freeze"})).await;
    mounted.await_log("`sh` has hung").await;
    mounted.await_working("sh_env").await;
    assert_eq!(child.starts(), 2);
}

#[tokio::test]
async fn a_child_that_only_leaves_one_call_unanswered_is_kept() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_env", &(child.config("sh") + "timeout = '1s'")).await;
    assert_eq!(mounted.outcome(&mounted.call("sh_hang").await).await, "unknown");
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    assert_eq!(child.starts(), 1);
}

#[tokio::test]
async fn a_hung_child_and_its_children_end_with_a_server_that_is_killed() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_env", &(child.config("sh") + "timeout = '1s'")).await;
    mounted.call("sh_fork").await.assert_allowed();
    mounted.agent.call("sh_hang", json!({"path": "freeze"})).await;
    mounted.server.stop(Signal::SIGKILL).await;
    eventually("they have all ended", async || !child.lives()).await;
}

#[tokio::test]
async fn an_upstream_that_lists_its_tools_but_fails_every_call_is_down_until_one_works() {
    let upstream = FakeUpstream::new();
    let mounted =
        Mounted::offering("up_read", &format!("{METRICS}{}", upstream.config("up"))).await;
    let await_gauge = async |value: &str| {
        let is_it = |line: &str| line.starts_with("doorward_upstream_up") && line.ends_with(value);
        eventually(value, async || {
            mounted.agent.tools().await;
            mounted.server.metrics().await.lines().any(is_it)
        })
        .await;
    };
    upstream.answer("read", Answer::Garble(500, "text/plain", "Oops"));
    for _ in 0..3 {
        assert!(mounted.call("up_read").await.is_error);
    }
    await_gauge(" 0").await;
    mounted.await_log("has failed 3 calls in a row").await;

    mounted.call("up_write").await.assert_allowed();
    await_gauge(" 1").await;
}
