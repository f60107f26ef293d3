//! What runs is what the human saw, and only while every other check still passes.

use serde_json::{Value, json};

use super::fixture::{ApprovalFixture, DELETE, HeldCall, pending_for};
use crate::harness::{assert_mentions, eventually};

async fn send(fixture: &ApprovalFixture, arguments: &str) -> Value {
    fixture.agent.call_request(DELETE, arguments).await.rpc_result()
}

#[tokio::test]
async fn an_approval_covers_no_other_arguments_however_close() {
    let fixture = ApprovalFixture::new().await;
    let held_call =
        HeldCall::in_result(&send(&fixture, r#"{"path":"é","n":9007199254740993}"#).await);
    assert_mentions(&pending_for(&fixture.human()).await.text, "9007199254740993");
    fixture.approve(&held_call).await;

    for other in [
        r#"{"path":"é","n":9007199254740992}"#,
        r#"{"path":"é","n":9007199254740993.0}"#,
        r#"{"path":"é","n":"9007199254740993"}"#,
        r#"{"path":"e\u0301","n":9007199254740993}"#,
        r#"{"path":"é","n":9007199254740993,"force":null}"#,
    ] {
        assert_ne!(
            HeldCall::in_result(&send(&fixture, other).await).digest,
            held_call.digest,
            "{other}"
        );
    }
    assert_eq!(fixture.runs(), 0);

    send(&fixture, r#"{ "n": 9007199254740993, "path": "\u00e9" }"#).await;
    assert_mentions(&fixture.upstream.calls()[0].body, r#"{"n":9007199254740993,"path":"é"}"#);
}

#[tokio::test]
async fn nothing_that_the_human_did_not_see_travels_with_an_approved_call() {
    let fixture = ApprovalFixture::new().await;
    fixture.approved("a").await;

    let params = json!({
        "name": DELETE,
        "arguments": {"path": "a"},
        "force": "unseen",
        "requestState": "unseen",
        "inputResponses": {"confirm": "unseen"},
        "_meta": {"progressToken": 1, "example.org/recursive": "unseen"},
    });
    fixture.agent.rpc("tools/call", params).await.rpc_result();

    let sent = &fixture.upstream.calls()[0];
    assert!(!sent.body.contains("unseen"), "{}", sent.body);
    assert!(sent.json["params"]["_meta"]["progressToken"].is_number());
}

#[tokio::test]
async fn an_approval_is_of_no_use_to_another_connection_even_under_the_same_name() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    let other = fixture.caller("other").await;
    fixture.install.succeeds("connection revoke chat").await;

    for agent in [other, fixture.caller("chat").await] {
        held_call.run(&agent).await.assert_refused("invalid_arguments");
        assert_eq!(agent.call("held_list", json!({})).await.result()["held"], json!([]));
        assert_ne!(HeldCall::of(&agent.call(DELETE, json!({"path": "a"})).await).id, held_call.id);
    }
    assert_eq!(held_call.run(&fixture.agent).await.http.status, 401);
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn an_approval_does_not_follow_its_connection_into_another_zone() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    fixture.install.succeeds("connection set chat --zone sovereign").await;

    held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
    assert_ne!(fixture.held("a").await.digest, held_call.digest);
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn an_approval_does_not_cover_a_changed_tool_even_once_that_is_accepted() {
    let ApprovalFixture { mounted, upstream } = ApprovalFixture::new().await;
    let held_call = HeldCall::of(&mounted.agent.call(DELETE, json!({"path": "a"})).await);
    upstream.change(|script| script.tools[2]["description"] = "Deletes everything.".into());
    let fixture = ApprovalFixture { mounted: mounted.restart().await, upstream };
    fixture.approve(&held_call).await;
    fixture.await_offered(DELETE, false).await;

    held_call.run(&fixture.agent).await.assert_refused("tool_changed");
    fixture.install.succeeds(&format!("tool accept {DELETE}")).await;
    held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
    assert_ne!(fixture.held("a").await.digest, held_call.digest);
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn approving_takes_the_digest_of_that_very_request() {
    let fixture = ApprovalFixture::new().await;
    let (held_call, other) = (fixture.held("a").await, fixture.held("b").await);

    let mixed = HeldCall { digest: other.digest, ..held_call.clone() };
    assert_eq!(mixed.decide(&fixture.human(), "APPROVE").await.status, 409);
    let command = format!("approval approve {} --digest {}", mixed.id, mixed.digest);
    assert_mentions(&fixture.install.fails(&command).await, "digest");
    assert_eq!(fixture.held("a").await, held_call);
}

#[tokio::test]
async fn an_approved_call_passes_every_other_check_again() {
    let mut fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    let assert_refused = async |fixture: &ApprovalFixture, verdict| {
        fixture.delete("a").await.assert_refused(verdict);
        held_call.run(&fixture.agent).await.assert_refused(verdict);
    };

    let tool = |setting| format!("[[tools]]\nmatch = '{DELETE}'\n{setting}");
    let rule = "[[rules]]\nname = 'keep'\nmatch = 'files_*'\nwhen = 'true'\nthen = 'refuse'";
    for (config, verdict) in [
        (tool("forbidden = true"), "forbidden_tool"),
        (tool("classification = 'confidential'"), "confidential_refused"),
        (rule.to_owned(), "rule_refused"),
    ] {
        fixture.reconfigure(&config).await;
        assert_refused(&fixture, verdict).await;
    }
    fixture.reconfigure("").await;
    fixture.install.succeeds("connection grant chat files_* --deny").await;
    assert_refused(&fixture, "not_granted").await;
    fixture.install.succeeds("connection grant chat files_* --clear").await;

    fixture.install.succeeds("connection grant chat files_* --max-calls-per-hour 1").await;
    fixture.approved("b").await.run(&fixture.agent).await.assert_allowed();
    assert_refused(&fixture, "rate_limited").await;
    fixture.install.succeeds("connection grant chat files_* --clear").await;

    assert_eq!(fixture.runs(), 1);
    held_call.run(&fixture.agent).await.assert_allowed();
}

#[tokio::test]
async fn a_call_that_waited_for_its_approval_is_checked_again_too() {
    let fixture = ApprovalFixture::with("[approvals]\nwait = '50s'").await;
    let agent = fixture.agent.clone();
    let waiting = tokio::spawn(async move { agent.call(DELETE, json!({"path": "a"})).await });
    let held_call = fixture.await_pending().await;

    fixture.install.succeeds("connection grant chat files_* --deny").await;
    fixture.approve(&held_call).await;

    eventually("the call is answered", async || waiting.is_finished()).await;
    waiting.await.unwrap().assert_refused("not_granted");
    assert_eq!(fixture.runs(), 0);
}
