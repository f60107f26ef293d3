//! Holding, approving, denying, withdrawing and expiring.

use futures_util::future::{join, join_all};
use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall};
use crate::harness::{Door, assert_mentions, each};

#[tokio::test]
async fn a_held_call_runs_once_approved_and_then_needs_a_new_request() {
    let fixture = ApprovalFixture::new().await;
    let held = fixture.delete("a").await;
    let held_call = HeldCall::of(&held);
    assert_mentions(
        &held.text,
        &format!("{}/console/approvals/{}", fixture.server.url(), held_call.id),
    );
    assert_eq!(fixture.held("a").await, held_call);
    assert_eq!(HeldCall::of(&held_call.run(&fixture.agent).await), held_call);
    let shown = &fixture.pending().await[0];
    assert_eq!(
        json!([shown["principal"], shown["zone"], shown["tool"], shown["arguments"]]),
        json!(["key:chat", "us-nexus", DELETE, {"path": "a"}])
    );
    assert_eq!((fixture.state(&held_call).await.as_str(), fixture.runs()), ("pending", 0));

    fixture.approve(&held_call).await;
    assert_eq!(
        (fixture.state(&held_call).await.as_str(), fixture.pending().await.len()),
        ("approved", 0)
    );
    fixture.delete("a").await.assert_allowed();

    assert_eq!(fixture.state(&held_call).await, "spent");
    assert_ne!(fixture.held("a").await.id, held_call.id);
    for decision in ["APPROVE", "DENY"] {
        assert_eq!(held_call.decide(&fixture.human(), decision).await.status, 409);
    }
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn held_run_is_one_call_with_one_receipt_that_names_the_true_tool() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    let before = fixture.install.ledger().await.len();

    let ran = held_call.run(&fixture.agent).await;

    assert_eq!(ran.text, r#"{"path":"a"}"#);
    let added = json!(fixture.install.ledger().await[before..]);
    assert_eq!(each(&added, "event"), ["call.allowed", "call.finished"]);
    assert_eq!(each(&added, "call"), [ran.receipt(); 2]);
    assert_eq!(each(&added, "tool"), [DELETE; 2]);
    assert_eq!(added[0]["approval"], held_call.id);
    held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
}

#[tokio::test]
async fn the_receipt_of_an_approved_call_verifies_and_names_its_approver() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.held("a").await;
    assert_eq!(
        held_call.decide(&fixture.user("alice --role approver").await, "APPROVE").await.status,
        200
    );
    let ran = fixture.delete("a").await;

    let receipt = fixture.agent.post(&format!("/receipts/{}", ran.receipt())).method("GET").await;

    let story = fixture.verified(&receipt.text).await;
    for part in ["alice", "key:chat", "us-nexus", DELETE] {
        assert_mentions(&story, part);
    }
}

#[tokio::test]
async fn a_denial_stands_until_the_request_expires() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.held("a").await;
    fixture.deny(&held_call).await;

    fixture.delete("a").await.assert_refused("approval_denied");
    held_call.run(&fixture.agent).await.assert_refused("approval_denied");
    assert_eq!(held_call.decide(&fixture.human(), "APPROVE").await.status, 409);

    fixture.run_out_the_clock().await;
    assert_ne!(fixture.held("a").await.id, held_call.id);
    assert_eq!((fixture.events("approval.expired").await.len(), fixture.runs()), (0, 0));
}

#[tokio::test]
async fn an_approval_can_be_withdrawn_until_it_is_spent() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;

    fixture.install.succeeds(&format!("approval deny {}", held_call.id)).await;

    fixture.delete("a").await.assert_refused("approval_denied");
    assert_eq!(
        each(&json!(fixture.events("approval.decided").await), "decision"),
        ["APPROVE", "DENY"]
    );
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn a_request_that_nobody_decides_expires_with_an_entry() {
    let fixture = ApprovalFixture::with("[approvals]\nttl = '1s'").await;
    let held_call = fixture.held("a").await;

    assert_eq!(fixture.await_event("approval.expired").await["approval"], held_call.id);

    assert_eq!(
        (fixture.state(&held_call).await.as_str(), fixture.pending().await.len()),
        ("expired", 0)
    );
    assert_eq!(held_call.decide(&fixture.human(), "APPROVE").await.status, 409);
}

#[tokio::test]
async fn an_expired_approval_runs_nothing() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    fixture.run_out_the_clock().await;

    held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
    assert_ne!(fixture.held("a").await.id, held_call.id);
    assert_eq!((fixture.events("approval.expired").await.len(), fixture.runs()), (1, 0));
}

#[tokio::test]
async fn more_trust_frees_a_pending_call_but_neither_a_denied_one_nor_a_second_run() {
    let fixture = ApprovalFixture::new().await;
    fixture.held("pending").await;
    fixture.deny(&fixture.held("denied").await).await;
    let approved = fixture.approved("approved").await;
    fixture.install.succeeds("connection set chat --trust 100").await;

    fixture.delete("pending").await.assert_allowed();
    fixture.delete("denied").await.assert_refused("approval_denied");
    fixture.delete("approved").await.assert_allowed();
    approved.run(&fixture.agent).await.assert_refused("approval_consumed");
}

#[tokio::test]
async fn a_waiting_call_gets_the_decision_as_its_answer() {
    let fixture = ApprovalFixture::with("[approvals]\nwait = '50s'").await;

    let (ran, ()) =
        join(fixture.delete("a"), async { fixture.approve(&fixture.await_pending().await).await })
            .await;
    ran.assert_allowed();
    let (denied, ()) =
        join(fixture.delete("a"), async { fixture.deny(&fixture.await_pending().await).await })
            .await;
    denied.assert_refused("approval_denied");
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn a_caller_that_hangs_up_while_it_waits_leaves_its_approval_unspent() {
    let fixture = ApprovalFixture::with("[approvals]\nwait = '50s'").await;
    for door in [Door::LegacyMcp, Door::ModernMcp] {
        let agent = fixture.agent.through(door);
        let held_call = tokio::select! {
            reply = agent.call(DELETE, json!({"path": "a"})) => panic!("no wait: {reply:?}"),
            held_call = fixture.await_pending() => held_call,
        };
        fixture.approve(&held_call).await;
        // By the time that a later waiter has seen its decision, this one would have.
        let deny = async { fixture.deny(&fixture.await_pending().await).await };
        join(fixture.delete(&format!("{door:?}")), deny).await.0.assert_refused("approval_denied");
        held_call.run(&agent).await.assert_allowed();
    }
    assert_eq!(fixture.runs(), 2);
}

#[tokio::test]
async fn a_call_that_waits_in_vain_stays_held() {
    let fixture = ApprovalFixture::with("[approvals]\nwait = '1s'").await;
    assert_eq!(fixture.held("a").await, fixture.await_pending().await);
}

#[tokio::test]
async fn a_connection_has_only_so_many_pending_requests() {
    let fixture = ApprovalFixture::with("[limits]\npending_approvals = 2").await;

    let replies = join_all(["a", "b", "c", "d", "e", "f"].map(|path| fixture.delete(path))).await;

    let (held, limited): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.verdict == "approval_required");
    assert_eq!(held.len(), 2);
    for reply in limited {
        reply.assert_refused("rate_limited");
        assert_mentions(&reply.text, "pending_approvals");
    }
    HeldCall::of(&fixture.caller("other").await.call(DELETE, json!({})).await);
    fixture.deny(&HeldCall::of(held[0])).await;
    fixture.held("g").await;
}

#[tokio::test]
async fn a_held_capture_is_202_over_rest_and_201_once_approved() {
    let fixture = ApprovalFixture::new().await;
    let agent = fixture.caller("script --trust 10").await.through(Door::Rest);

    let held = agent.capture("Buy milk").await;
    assert_eq!((held.http.status, held.verdict.as_str()), (202, "approval_required"));
    assert_eq!(fixture.install.entries(held.receipt()).await[0]["event"], "call.held");
    fixture.approve(&HeldCall::in_json(&held.http.json())).await;

    let path = agent.capture("Buy milk").await.path();
    assert_eq!(agent.capture("Buy milk").await.http.status, 202);
    assert_eq!(fixture.install.brain().notes(), [path]);
}

#[tokio::test]
async fn the_list_of_requests_makes_control_and_bidirectional_characters_visible() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.held("a\u{1b}[2K\r\u{9b}\u{202e}dm.b\u{200b}").await;

    let list = fixture.install.succeeds("approval list").await;

    assert!(!list.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}', '\u{200b}']), "{list:?}");
    for part in [&held_call.id, &held_call.digest, DELETE, "202e", "200b", "dm.b"] {
        assert_mentions(&list, part);
    }
}
