//! A server that dies between an approval and its outcome never runs the call twice.

use serde_json::json;

use super::desk::{DELETE, Desk, Ticket};
use crate::harness::{Answer, Mounted, Signal, each};

async fn killed_and_restarted(desk: Desk) -> Desk {
    let Desk { mounted: Mounted { key, server, install, .. }, upstream } = desk;
    server.stop(Signal::SIGKILL).await;
    let server = install.serve().await;
    let mounted = Mounted { agent: server.agent(&key), key, server, install };
    mounted.await_offered(DELETE, true).await;
    Desk { mounted, upstream }
}

async fn assert_ran_once_for_good(desk: &Desk, ticket: &Ticket) {
    ticket.run(&desk.agent).await.assert_refused("approval_consumed");
    assert_ne!(desk.held("a").await.id, ticket.id);
    assert_eq!(desk.runs(), 1);
}

#[tokio::test]
async fn a_request_its_approval_and_its_spending_each_survive_a_kill() {
    let desk = Desk::new().await;
    let ticket = desk.held("a").await;
    let desk = killed_and_restarted(desk).await;
    desk.approve(&ticket).await;
    let desk = killed_and_restarted(desk).await;
    ticket.run(&desk.agent).await.assert_allowed();

    assert_ran_once_for_good(&killed_and_restarted(desk).await, &ticket).await;
}

#[tokio::test]
async fn a_kill_before_the_intent_is_durable_leaves_the_approval_unspent() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    desk.install.database.fail_entries("call.allowed").await;
    desk.delete("a").await.assert_refused("ledger_unavailable");
    let desk = killed_and_restarted(desk).await;
    desk.install.database.stop_failing().await;
    assert_eq!(desk.runs(), 0);

    desk.delete("a").await.assert_allowed();
    assert_ran_once_for_good(&desk, &ticket).await;
}

#[tokio::test]
async fn a_kill_while_the_tool_runs_spends_the_approval() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    desk.upstream.answer("delete", Answer::Hold);
    let agent = desk.agent.clone();
    let call = tokio::spawn(async move { agent.try_call(DELETE, json!({"path": "a"})).await });
    desk.upstream.await_holding(1).await;

    let desk = killed_and_restarted(desk).await;

    assert!(call.await.unwrap().is_err());
    assert_ran_once_for_good(&desk, &ticket).await;
    assert!(desk.events("call.finished").await.is_empty(), "its deadline has not passed");
}

#[tokio::test]
async fn a_call_killed_before_its_outcome_is_closed_as_unknown_once_and_never_run_again() {
    let desk = Desk::with("timeout = '3s'").await;
    let ticket = desk.approved("a").await;
    desk.install.database.fail_entries("call.finished").await;
    let lost = desk.delete("a").await;
    lost.assert_refused("outcome_unrecorded");

    let desk = killed_and_restarted(desk).await;
    let _replica = desk.install.serve().await;
    desk.install.database.stop_failing().await;

    let closed = desk.await_event("call.finished").await;
    let entries = json!(desk.install.entries(lost.receipt()).await);
    assert_eq!(each(&entries, "event"), ["call.allowed", "call.finished"]);
    assert_eq!(closed["outcome"], "unknown");
    assert!(closed["time"].as_str() > entries[0]["deadline"].as_str());
    assert_ran_once_for_good(&desk, &ticket).await;
}
