//! A server that dies between an approval and its outcome never runs the call twice.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall};
use crate::harness::{Answer, Mounted, Signal, each};

async fn killed_and_restarted(fixture: ApprovalFixture) -> ApprovalFixture {
    let ApprovalFixture { mounted: Mounted { key, server, install, .. }, upstream } = fixture;
    server.stop(Signal::SIGKILL).await;
    let server = install.serve().await;
    let mounted = Mounted { agent: server.agent(&key), key, server, install };
    mounted.await_offered(DELETE, true).await;
    ApprovalFixture { mounted, upstream }
}

async fn assert_ran_once_for_good(fixture: &ApprovalFixture, held_call: &HeldCall) {
    held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
    assert_ne!(fixture.held("a").await.id, held_call.id);
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn a_request_its_approval_and_its_spending_each_survive_a_kill() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.held("a").await;
    let fixture = killed_and_restarted(fixture).await;
    fixture.approve(&held_call).await;
    let fixture = killed_and_restarted(fixture).await;
    held_call.run(&fixture.agent).await.assert_allowed();

    assert_ran_once_for_good(&killed_and_restarted(fixture).await, &held_call).await;
}

#[tokio::test]
async fn a_kill_before_the_intent_is_durable_leaves_the_approval_unspent() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    fixture.install.database.fail_entries("call.allowed").await;
    fixture.delete("a").await.assert_refused("ledger_unavailable");
    let fixture = killed_and_restarted(fixture).await;
    fixture.install.database.stop_failing().await;
    assert_eq!(fixture.runs(), 0);

    fixture.delete("a").await.assert_allowed();
    assert_ran_once_for_good(&fixture, &held_call).await;
}

#[tokio::test]
async fn a_kill_while_the_tool_runs_spends_the_approval() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    fixture.upstream.answer("delete", Answer::Hold);
    let agent = fixture.agent.clone();
    let call = tokio::spawn(async move { agent.try_call(DELETE, json!({"path": "a"})).await });
    fixture.upstream.await_holding(1).await;

    let fixture = killed_and_restarted(fixture).await;

    assert!(call.await.unwrap().is_err());
    assert_ran_once_for_good(&fixture, &held_call).await;
    assert!(fixture.events("call.finished").await.is_empty(), "its deadline has not passed");
}

#[tokio::test]
async fn a_call_killed_before_its_outcome_is_closed_as_unknown_once_and_never_run_again() {
    let fixture = ApprovalFixture::with("timeout = '3s'").await;
    let held_call = fixture.approved("a").await;
    fixture.install.database.fail_entries("call.finished").await;
    let lost = fixture.delete("a").await;
    lost.assert_refused("outcome_unrecorded");

    let fixture = killed_and_restarted(fixture).await;
    let _replica = fixture.install.serve().await;
    fixture.install.database.stop_failing().await;

    let closed = fixture.await_event("call.finished").await;
    let entries = json!(fixture.install.entries(lost.receipt()).await);
    assert_eq!(each(&entries, "event"), ["call.allowed", "call.finished"]);
    assert_eq!(closed["outcome"], "unknown");
    assert!(closed["time"].as_str() > entries[0]["deadline"].as_str());
    assert_ran_once_for_good(&fixture, &held_call).await;
}
