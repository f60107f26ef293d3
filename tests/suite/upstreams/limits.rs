//! Rate limits on runs, and the flood limit on refusals.

use futures_util::{StreamExt, future::join_all, stream};
use serde_json::json;

use crate::harness::{Agent, FakeUpstream, Mounted, Reply, Signal, eventually};

const FIVE_AN_HOUR: &str = "[[tools]]\nmatch = 'up_write'\nmax_calls_per_hour = 5";

/// Makes 50 calls at once, spread over the agents, and counts those allowed and those limited.
async fn race(agents: &[&Agent]) -> [usize; 2] {
    let calls = agents.iter().cycle().take(50).map(|agent| agent.call("up_write", json!({})));
    let replies = join_all(calls).await;
    ["allowed", "rate_limited"].map(|verdict| count(&replies, verdict))
}

fn count(replies: &[Reply], verdict: &str) -> usize {
    replies.iter().filter(|reply| reply.verdict == verdict).count()
}

#[tokio::test]
async fn of_50_concurrent_calls_against_a_limit_of_5_exactly_5_run_and_a_restart_forgets_none() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_write", &(upstream.config("up") + FIVE_AN_HOUR)).await;
    assert_eq!(race(&[&mounted.agent]).await, [5, 45]);

    let mounted = mounted.restart().await;
    assert_eq!(race(&[&mounted.agent]).await, [0, 50]);
    assert_eq!(upstream.calls().len(), 5);
    assert_eq!(mounted.events("call.refused").await.len(), 95);
}

#[tokio::test]
async fn two_replicas_share_one_limit() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_write", &(upstream.config("up") + FIVE_AN_HOUR)).await;
    let replica = mounted.install.serve().await;
    let second = replica.agent(&mounted.key);
    eventually("the replica works", async || !second.call("up_read", json!({})).await.is_error)
        .await;

    assert_eq!(race(&[&mounted.agent, &second]).await, [5, 45]);
    assert_eq!(upstream.calls().len(), 1 + 5);
}

#[tokio::test]
async fn a_granted_limit_counts_each_tools_runs_for_one_connection_and_no_refusal() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_write", &upstream.config("up")).await;
    mounted.install.succeeds("connection grant chat up_* --max-calls-per-hour 1").await;

    mounted.agent.call("up_write", json!({"path": 1})).await.assert_refused("invalid_arguments");
    mounted.call("up_write").await.assert_allowed();
    mounted.call("up_write").await.assert_refused("rate_limited");
    mounted.call("up_read").await.assert_allowed();
    assert_eq!(race(&[&mounted.caller("other").await]).await, [50, 0]);
}

#[tokio::test]
async fn past_600_refusals_a_minute_a_connection_gets_429_and_one_counted_entry() {
    let upstream = FakeUpstream::new();
    let ban = "[[tools]]\nmatch = 'up_delete'\nforbidden = true";
    let mounted = Mounted::offering("up_read", &(upstream.config("up") + ban)).await;

    let calls = stream::iter(0..630).map(|_| mounted.call("up_delete"));
    let replies: Vec<_> = calls.buffer_unordered(64).collect().await;
    let throttled: Vec<_> = replies.iter().filter(|reply| reply.http.status == 429).collect();
    assert_eq!((count(&replies, "forbidden_tool"), throttled.len()), (600, 30));
    assert!((1..=60).contains(&throttled[0].http.header("retry-after").parse::<u32>().unwrap()));
    mounted.call("up_read").await.assert_allowed();
    mounted
        .caller("other")
        .await
        .call("up_delete", json!({}))
        .await
        .assert_refused("forbidden_tool");

    assert!(mounted.server.stop(Signal::SIGTERM).await.success());
    let ledger = mounted.install.ledger().await;
    let of_kind = |event| ledger.iter().filter(move |entry| entry["event"] == event);
    assert_eq!(of_kind("call.refused").count(), 601);
    let counted: Vec<_> = of_kind("call.throttled")
        .map(|entry| json!([entry["principal"], entry["count"]]))
        .collect();
    assert_eq!(counted, [json!(["key:chat", 30])]);
}
