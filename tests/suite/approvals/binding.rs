//! What runs is what the human saw, and only while every other check still passes.

use serde_json::{Value, json};

use super::desk::{DELETE, Desk, Ticket, pending_for};
use crate::harness::{assert_mentions, eventually};

async fn send(desk: &Desk, arguments: &str) -> Value {
    desk.agent.call_request(DELETE, arguments).await.rpc_result()
}

#[tokio::test]
async fn an_approval_covers_no_other_arguments_however_close() {
    let desk = Desk::new().await;
    let ticket = Ticket::in_result(&send(&desk, r#"{"path":"é","n":9007199254740993}"#).await);
    assert_mentions(&pending_for(&desk.human()).await.text, "9007199254740993");
    desk.approve(&ticket).await;

    for other in [
        r#"{"path":"é","n":9007199254740992}"#,
        r#"{"path":"é","n":9007199254740993.0}"#,
        r#"{"path":"é","n":"9007199254740993"}"#,
        r#"{"path":"e\u0301","n":9007199254740993}"#,
        r#"{"path":"é","n":9007199254740993,"force":null}"#,
    ] {
        assert_ne!(Ticket::in_result(&send(&desk, other).await).digest, ticket.digest, "{other}");
    }
    assert_eq!(desk.runs(), 0);

    send(&desk, r#"{ "n": 9007199254740993, "path": "\u00e9" }"#).await;
    assert_mentions(&desk.upstream.calls()[0].body, r#"{"n":9007199254740993,"path":"é"}"#);
}

#[tokio::test]
async fn nothing_that_the_human_did_not_see_travels_with_an_approved_call() {
    let desk = Desk::new().await;
    desk.approved("a").await;

    let params = json!({
        "name": DELETE,
        "arguments": {"path": "a"},
        "force": "unseen",
        "requestState": "unseen",
        "inputResponses": {"confirm": "unseen"},
        "_meta": {"progressToken": 1, "example.org/recursive": "unseen"},
    });
    desk.agent.rpc("tools/call", params).await.rpc_result();

    let sent = &desk.upstream.calls()[0];
    assert!(!sent.body.contains("unseen"), "{}", sent.body);
    assert!(sent.json["params"]["_meta"]["progressToken"].is_number());
}

#[tokio::test]
async fn an_approval_is_of_no_use_to_another_connection_even_under_the_same_name() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    let other = desk.caller("other").await;
    desk.install.succeeds("connection revoke chat").await;

    for agent in [other, desk.caller("chat").await] {
        ticket.run(&agent).await.assert_refused("invalid_arguments");
        assert_eq!(agent.call("held_list", json!({})).await.result()["held"], json!([]));
        assert_ne!(Ticket::of(&agent.call(DELETE, json!({"path": "a"})).await).id, ticket.id);
    }
    assert_eq!(ticket.run(&desk.agent).await.http.status, 401);
    assert_eq!(desk.runs(), 0);
}

#[tokio::test]
async fn an_approval_does_not_follow_its_connection_into_another_zone() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    desk.install.succeeds("connection set chat --zone sovereign").await;

    ticket.run(&desk.agent).await.assert_refused("approval_consumed");
    assert_ne!(desk.held("a").await.digest, ticket.digest);
    assert_eq!(desk.runs(), 0);
}

#[tokio::test]
async fn an_approval_does_not_cover_a_changed_tool_even_once_that_is_accepted() {
    let Desk { mounted, upstream } = Desk::new().await;
    let ticket = Ticket::of(&mounted.agent.call(DELETE, json!({"path": "a"})).await);
    upstream.change(|script| script.tools[2]["description"] = "Deletes everything.".into());
    let desk = Desk { mounted: mounted.restart().await, upstream };
    desk.approve(&ticket).await;
    desk.await_offered(DELETE, false).await;

    ticket.run(&desk.agent).await.assert_refused("tool_changed");
    desk.install.succeeds(&format!("tool accept {DELETE}")).await;
    ticket.run(&desk.agent).await.assert_refused("approval_consumed");
    assert_ne!(desk.held("a").await.digest, ticket.digest);
    assert_eq!(desk.runs(), 0);
}

#[tokio::test]
async fn approving_takes_the_digest_of_that_very_request() {
    let desk = Desk::new().await;
    let (ticket, other) = (desk.held("a").await, desk.held("b").await);

    let mixed = Ticket { digest: other.digest, ..ticket.clone() };
    assert_eq!(mixed.decide(&desk.human(), "APPROVE").await.status, 409);
    let command = format!("approval approve {} --digest {}", mixed.id, mixed.digest);
    assert_mentions(&desk.install.fails(&command).await, "digest");
    assert_eq!(desk.held("a").await, ticket);
}

#[tokio::test]
async fn an_approved_call_passes_every_other_check_again() {
    let mut desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    let assert_refused = async |desk: &Desk, verdict| {
        desk.delete("a").await.assert_refused(verdict);
        ticket.run(&desk.agent).await.assert_refused(verdict);
    };

    let tool = |setting| format!("[[tools]]\nmatch = '{DELETE}'\n{setting}");
    let rule = "[[rules]]\nname = 'keep'\nmatch = 'files_*'\nwhen = 'true'\nthen = 'refuse'";
    for (config, verdict) in [
        (tool("forbidden = true"), "forbidden_tool"),
        (tool("classification = 'confidential'"), "confidential_refused"),
        (rule.to_owned(), "rule_refused"),
    ] {
        desk.reconfigure(&config).await;
        assert_refused(&desk, verdict).await;
    }
    desk.reconfigure("").await;
    desk.install.succeeds("connection grant chat files_* --deny").await;
    assert_refused(&desk, "not_granted").await;
    desk.install.succeeds("connection grant chat files_* --clear").await;

    desk.install.succeeds("connection grant chat files_* --max-calls-per-hour 1").await;
    desk.approved("b").await.run(&desk.agent).await.assert_allowed();
    assert_refused(&desk, "rate_limited").await;
    desk.install.succeeds("connection grant chat files_* --clear").await;

    assert_eq!(desk.runs(), 1);
    ticket.run(&desk.agent).await.assert_allowed();
}

#[tokio::test]
async fn a_call_that_waited_for_its_approval_is_checked_again_too() {
    let desk = Desk::with("[approvals]\nwait = '50s'").await;
    let agent = desk.agent.clone();
    let waiting = tokio::spawn(async move { agent.call(DELETE, json!({"path": "a"})).await });
    let ticket = desk.await_pending().await;

    desk.install.succeeds("connection grant chat files_* --deny").await;
    desk.approve(&ticket).await;

    eventually("the call is answered", async || waiting.is_finished()).await;
    waiting.await.unwrap().assert_refused("not_granted");
    assert_eq!(desk.runs(), 0);
}
