//! What an agent learns of a denial, and taking one back.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE};
use crate::harness::{assert_mentions, each};

#[tokio::test]
async fn the_agent_is_given_the_message_however_it_asks_and_never_the_rationale() {
    let fixture = ApprovalFixture::new().await;
    let request = fixture.approved("a").await;
    let denial = json!({"decision": "DENY", "message": "Archive it", "rationale": "Private"});
    assert_eq!(request.decide_with(&fixture.human(), denial).await.status, 200);

    for reply in [
        fixture.delete("a").await,
        fixture.agent.call(DELETE, json!({"path": "a", "force": null})).await,
        request.run(&fixture.agent).await,
        fixture.call("held_list").await,
    ] {
        assert_mentions(&reply.text, "Archive it");
        assert!(!reply.http.text.contains("Private"));
    }
    assert!(!json!(fixture.install.ledger().await).to_string().contains("Archive it"));
}

#[tokio::test]
async fn a_denial_that_is_taken_back_approves_nothing_and_lets_the_agent_ask_again() {
    let fixture = ApprovalFixture::new().await;
    let request = fixture.held("a").await;
    let take_back = format!("approval take-back {}", request.id);
    assert_mentions(&fixture.install.fails(&take_back).await, "no denial");
    fixture.deny(&request).await;

    fixture.install.succeeds(&take_back).await;

    assert_mentions(&request.run(&fixture.agent).await.text, "took back the denial");
    assert_ne!(fixture.approved("a").await.id, request.id);
    fixture.delete("a").await.assert_allowed();
    let closed = fixture.await_event("approval.closed").await;
    assert_eq!((&closed["why"], &closed["by"]), (&json!("taken_back"), &json!("cli")));
}

#[tokio::test]
async fn held_list_leads_with_what_is_open_and_keeps_ten_of_the_rest() {
    let fixture = ApprovalFixture::new().await;
    fixture.held("oldest").await;
    for n in 0..12 {
        fixture.deny(&fixture.held(&n.to_string()).await).await;
    }
    let states = each(&fixture.call("held_list").await.result()["held"], "state");
    assert_eq!(states, [&["pending"][..], &["denied"; 10]].concat());
}
