//! `input_required`: ours, which offers the link, and an upstream's, which continues an approved call.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::fixture::{ApprovalFixture, DELETE, HeldCall};
use crate::harness::{Agent, Answer, Door, Era, Script};

/// Calls as a 2026-07-28 client that declares `capabilities`.
async fn send(agent: &Agent, capabilities: Value, params: Value) -> Value {
    let agent = agent.through(Door::ModernMcp);
    let mut message = agent.message("tools/call", params.clone());
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    agent.rpc("tools/call", params).body(message.to_string()).await.rpc_result()
}

async fn send_with_roots(agent: &Agent, params: Value) -> Value {
    send(agent, json!({"roots": {}}), params).await
}

fn verdict(result: &Value) -> &str {
    result["_meta"]["doorward/receipt"]["verdict"].as_str().unwrap()
}

fn deleting(path: &str) -> Value {
    json!({"name": DELETE, "arguments": {"path": path}})
}

fn answering(mut params: Value, asked: &Value) -> Value {
    params["requestState"] = asked["requestState"].clone();
    params["inputResponses"] = json!({"roots": {"roots": []}});
    params
}

async fn desk_that_asks() -> ApprovalFixture {
    let fixture =
        ApprovalFixture::scripted(Script { era: Era::Modern, ..Script::default() }, "").await;
    fixture.upstream.answer("delete", Answer::AskForInput);
    fixture
}

#[tokio::test]
async fn the_link_is_elicited_only_from_a_client_that_can_open_one() {
    let fixture = ApprovalFixture::new().await;
    for capabilities in
        [json!({}), json!({"elicitation": {}}), json!({"elicitation": {"form": {}}})]
    {
        let held = send(&fixture.agent, capabilities, deleting("a")).await;
        assert_eq!(json!([held["resultType"], held["isError"]]), json!(["complete", true]));
    }

    let offer = send(&fixture.agent, json!({"elicitation": {"url": {}}}), deleting("a")).await;

    assert_eq!(offer["resultType"], "input_required");
    let request = &offer["inputRequests"]["doorward_approval"];
    assert_eq!(
        json!([request["method"], request["params"]["mode"]]),
        json!(["elicitation/create", "url"])
    );
    assert_eq!(request["params"]["url"], offer["_meta"]["doorward/approval"]["url"]);
}

#[tokio::test]
async fn accepting_the_link_approves_nothing() {
    let fixture = ApprovalFixture::new().await;
    let opens_links = json!({"elicitation": {"url": {}}});
    let held_call =
        HeldCall::in_result(&send(&fixture.agent, opens_links.clone(), deleting("a")).await);
    let mut accepting = deleting("a");
    accepting["inputResponses"] = json!({"doorward_approval": {"action": "accept"}});

    let held = send(&fixture.agent, opens_links.clone(), accepting.clone()).await;
    assert_eq!((HeldCall::in_result(&held), &held["isError"]), (held_call.clone(), &json!(true)));
    assert_eq!(fixture.runs(), 0);

    fixture.approve(&held_call).await;
    assert_eq!(verdict(&send(&fixture.agent, opens_links, accepting).await), "allowed");
    assert!(!fixture.upstream.calls()[0].body.contains("accept"));
}

#[tokio::test]
async fn an_approved_call_is_continued_without_a_second_approval_and_only_once() {
    let fixture = desk_that_asks().await;
    for by_id in [false, true] {
        let (held_call, before) = (fixture.approved("a").await, fixture.runs());
        let held_run =
            json!({"name": "held_run", "arguments": {"approvalRequestId": held_call.id}});
        let call = if by_id { held_run } else { deleting("a") };
        let asked = send_with_roots(&fixture.agent, call.clone()).await;
        assert_eq!(asked["resultType"], "input_required");

        let answers =
            (0..10).map(|_| send_with_roots(&fixture.agent, answering(call.clone(), &asked)));
        let results = join_all(answers).await;

        let consumed = results.iter().filter(|result| verdict(result) == "approval_consumed");
        assert_eq!((consumed.count(), fixture.runs() - before), (9, 2));
        let sent = &fixture.upstream.calls()[before + 1].json["params"];
        assert_eq!(
            json!([sent["requestState"], sent["arguments"]]),
            json!(["round-1", {"path": "a"}])
        );
    }
}

#[tokio::test]
async fn a_continuation_carries_no_other_arguments_state_or_caller() {
    let fixture = desk_that_asks().await;
    fixture.approved("a").await;
    let asked = send_with_roots(&fixture.agent, deleting("a")).await;
    let with_state = |state: &str| answering(deleting("a"), &json!({"requestState": state}));
    let altered = asked["requestState"].as_str().unwrap().replace("round-1", "round-9");

    for (agent, params, expected) in [
        (&fixture.agent, answering(deleting("b"), &asked), "approval_consumed"),
        (&fixture.agent, with_state(&altered), "approval_consumed"),
        (&fixture.agent, with_state("round-1"), "approval_required"),
        (&fixture.caller("other").await, answering(deleting("a"), &asked), "invalid_arguments"),
    ] {
        assert_eq!(verdict(&send_with_roots(agent, params).await), expected);
    }
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn an_upstream_that_always_asks_for_more_does_not_make_an_approval_endless() {
    let fixture = desk_that_asks().await;
    let asking = json!({"resultType": "input_required", "requestState": "again"});
    fixture.upstream.answer("delete", Answer::Result(asking.to_string()));
    fixture.approved("a").await;

    let mut last = send_with_roots(&fixture.agent, deleting("a")).await;
    for _ in 0..32 {
        last = send_with_roots(&fixture.agent, answering(deleting("a"), &last)).await;
    }

    assert_eq!((verdict(&last), fixture.runs()), ("approval_required", 32));
}
