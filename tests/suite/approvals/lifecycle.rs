//! Holding, approving, denying, withdrawing and expiring.

use futures_util::future::{join, join_all};
use serde_json::json;

use super::desk::{DELETE, Desk, Ticket};
use crate::harness::{Door, assert_mentions, each};

#[tokio::test]
async fn a_held_call_runs_once_approved_and_then_needs_a_new_request() {
    let desk = Desk::new().await;
    let held = desk.delete("a").await;
    let ticket = Ticket::of(&held);
    assert_mentions(&held.text, &format!("{}/console/approvals/{}", desk.server.url(), ticket.id));
    assert_eq!(desk.held("a").await, ticket);
    assert_eq!(Ticket::of(&ticket.run(&desk.agent).await), ticket);
    let shown = &desk.pending().await[0];
    assert_eq!(
        json!([shown["principal"], shown["zone"], shown["tool"], shown["arguments"]]),
        json!(["key:chat", "us-nexus", DELETE, {"path": "a"}])
    );
    assert_eq!((desk.state(&ticket).await.as_str(), desk.runs()), ("pending", 0));

    desk.approve(&ticket).await;
    assert_eq!((desk.state(&ticket).await.as_str(), desk.pending().await.len()), ("approved", 0));
    desk.delete("a").await.assert_allowed();

    assert_eq!(desk.state(&ticket).await, "spent");
    assert_ne!(desk.held("a").await.id, ticket.id);
    for decision in ["APPROVE", "DENY"] {
        assert_eq!(ticket.decide(&desk.human(), decision).await.status, 409);
    }
    assert_eq!(desk.runs(), 1);
}

#[tokio::test]
async fn held_run_is_one_call_with_one_receipt_that_names_the_true_tool() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    let before = desk.install.ledger().await.len();

    let ran = ticket.run(&desk.agent).await;

    assert_eq!(ran.text, r#"{"path":"a"}"#);
    let added = json!(desk.install.ledger().await[before..]);
    assert_eq!(each(&added, "event"), ["call.allowed", "call.finished"]);
    assert_eq!(each(&added, "call"), [ran.receipt(); 2]);
    assert_eq!(each(&added, "tool"), [DELETE; 2]);
    assert_eq!(added[0]["approval"], ticket.id);
    ticket.run(&desk.agent).await.assert_refused("approval_consumed");
}

#[tokio::test]
async fn the_receipt_of_an_approved_call_verifies_and_names_its_approver() {
    let desk = Desk::new().await;
    let ticket = desk.held("a").await;
    assert_eq!(
        ticket.decide(&desk.user("alice --role approver").await, "APPROVE").await.status,
        200
    );
    let ran = desk.delete("a").await;

    let receipt = desk.agent.post(&format!("/receipts/{}", ran.receipt())).method("GET").await;

    let story = desk.verified(&receipt.text).await;
    for part in ["alice", "key:chat", "us-nexus", DELETE] {
        assert_mentions(&story, part);
    }
}

#[tokio::test]
async fn a_denial_stands_until_the_request_expires() {
    let desk = Desk::new().await;
    let ticket = desk.held("a").await;
    desk.deny(&ticket).await;

    desk.delete("a").await.assert_refused("approval_denied");
    ticket.run(&desk.agent).await.assert_refused("approval_denied");
    assert_eq!(ticket.decide(&desk.human(), "APPROVE").await.status, 409);

    desk.run_out_the_clock().await;
    assert_ne!(desk.held("a").await.id, ticket.id);
    assert_eq!((desk.events("approval.expired").await.len(), desk.runs()), (0, 0));
}

#[tokio::test]
async fn an_approval_can_be_withdrawn_until_it_is_spent() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;

    desk.install.succeeds(&format!("approval deny {}", ticket.id)).await;

    desk.delete("a").await.assert_refused("approval_denied");
    assert_eq!(
        each(&json!(desk.events("approval.decided").await), "decision"),
        ["APPROVE", "DENY"]
    );
    assert_eq!(desk.runs(), 0);
}

#[tokio::test]
async fn a_request_that_nobody_decides_expires_with_an_entry() {
    let desk = Desk::with("[approvals]\nttl = '1s'").await;
    let ticket = desk.held("a").await;

    assert_eq!(desk.await_event("approval.expired").await["approval"], ticket.id);

    assert_eq!((desk.state(&ticket).await.as_str(), desk.pending().await.len()), ("expired", 0));
    assert_eq!(ticket.decide(&desk.human(), "APPROVE").await.status, 409);
}

#[tokio::test]
async fn an_expired_approval_runs_nothing() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    desk.run_out_the_clock().await;

    ticket.run(&desk.agent).await.assert_refused("approval_consumed");
    assert_ne!(desk.held("a").await.id, ticket.id);
    assert_eq!((desk.events("approval.expired").await.len(), desk.runs()), (1, 0));
}

#[tokio::test]
async fn more_trust_frees_a_pending_call_but_neither_a_denied_one_nor_a_second_run() {
    let desk = Desk::new().await;
    desk.held("pending").await;
    desk.deny(&desk.held("denied").await).await;
    let approved = desk.approved("approved").await;
    desk.install.succeeds("connection set chat --trust 100").await;

    desk.delete("pending").await.assert_allowed();
    desk.delete("denied").await.assert_refused("approval_denied");
    desk.delete("approved").await.assert_allowed();
    approved.run(&desk.agent).await.assert_refused("approval_consumed");
}

#[tokio::test]
async fn a_waiting_call_gets_the_decision_as_its_answer() {
    let desk = Desk::with("[approvals]\nwait = '50s'").await;

    let (ran, ()) =
        join(desk.delete("a"), async { desk.approve(&desk.await_pending().await).await }).await;
    ran.assert_allowed();
    let (denied, ()) =
        join(desk.delete("a"), async { desk.deny(&desk.await_pending().await).await }).await;
    denied.assert_refused("approval_denied");
    assert_eq!(desk.runs(), 1);
}

#[tokio::test]
async fn a_caller_that_hangs_up_while_it_waits_leaves_its_approval_unspent() {
    let desk = Desk::with("[approvals]\nwait = '50s'").await;
    for door in [Door::LegacyMcp, Door::ModernMcp] {
        let agent = desk.agent.through(door);
        let ticket = tokio::select! {
            reply = agent.call(DELETE, json!({"path": "a"})) => panic!("no wait: {reply:?}"),
            ticket = desk.await_pending() => ticket,
        };
        desk.approve(&ticket).await;
        // By the time that a later waiter has seen its decision, this one would have.
        let deny = async { desk.deny(&desk.await_pending().await).await };
        join(desk.delete(&format!("{door:?}")), deny).await.0.assert_refused("approval_denied");
        ticket.run(&agent).await.assert_allowed();
    }
    assert_eq!(desk.runs(), 2);
}

#[tokio::test]
async fn a_call_that_waits_in_vain_stays_held() {
    let desk = Desk::with("[approvals]\nwait = '1s'").await;
    assert_eq!(desk.held("a").await, desk.await_pending().await);
}

#[tokio::test]
async fn a_connection_has_only_so_many_pending_requests() {
    let desk = Desk::with("[limits]\npending_approvals = 2").await;

    let replies = join_all(["a", "b", "c", "d", "e", "f"].map(|path| desk.delete(path))).await;

    let (held, limited): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.verdict == "approval_required");
    assert_eq!(held.len(), 2);
    for reply in limited {
        reply.assert_refused("rate_limited");
        assert_mentions(&reply.text, "pending_approvals");
    }
    Ticket::of(&desk.caller("other").await.call(DELETE, json!({})).await);
    desk.deny(&Ticket::of(held[0])).await;
    desk.held("g").await;
}

#[tokio::test]
async fn a_held_capture_is_202_over_rest_and_201_once_approved() {
    let desk = Desk::new().await;
    let agent = desk.caller("script --trust 10").await.through(Door::Rest);

    let held = agent.capture("Buy milk").await;
    assert_eq!((held.http.status, held.verdict.as_str()), (202, "approval_required"));
    assert_eq!(desk.install.entries(held.receipt()).await[0]["event"], "call.held");
    desk.approve(&Ticket::in_json(&held.http.json())).await;

    let path = agent.capture("Buy milk").await.path();
    assert_eq!(agent.capture("Buy milk").await.http.status, 202);
    assert_eq!(desk.install.brain().notes(), [path]);
}

#[tokio::test]
async fn the_list_of_requests_makes_control_and_bidirectional_characters_visible() {
    let desk = Desk::new().await;
    let ticket = desk.held("a\u{1b}[2K\r\u{9b}\u{202e}dm.b\u{200b}").await;

    let list = desk.install.succeeds("approval list").await;

    assert!(!list.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}', '\u{200b}']), "{list:?}");
    for part in [&ticket.id, &ticket.digest, DELETE, "202e", "200b", "dm.b"] {
        assert_mentions(&list, part);
    }
}
