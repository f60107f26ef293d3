//! Calls that need several humans, or one who does not own the connection.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::fixture::{ApprovalFixture, DELETE, HeldCall};
use crate::harness::assert_mentions;

const TWO: &str = "[[tools]]\nmatch = 'files_delete'\nquorum = 2";

#[tokio::test]
async fn two_different_humans_are_needed_and_those_who_are_no_user_count_as_one() {
    let fixture = ApprovalFixture::with(TWO).await;
    fixture.install.succeeds("connection set chat --trust 100").await;
    let (ada, request) = (fixture.user("ada --role approver").await, fixture.held("a").await);

    assert_eq!(request.decide(&fixture.human(), "APPROVE").await.json()["state"], "pending");
    assert_eq!(request.decide(&fixture.human(), "APPROVE").await.status, 409);
    let at_the_shell = format!("approval approve {} --digest {}", request.id, request.digest);
    assert_mentions(&fixture.install.fails(&at_the_shell).await, "another person");
    assert_eq!(fixture.held("a").await, request);
    assert_eq!((&fixture.pending().await[0]["approvals"], fixture.runs()), (&json!(1), 0));

    assert_eq!(request.decide(&ada, "APPROVE").await.json()["state"], "approved");
    let ran = fixture.delete("a").await;
    assert_mentions(&fixture.summary_of(&ran).await, "by user:ada, one of 2 humans needed");

    let receipt = fixture.install.succeeds(&format!("receipt get {}", ran.receipt())).await;
    let mut receipt: Value = serde_json::from_str(&receipt).unwrap();
    receipt["entries"].as_array_mut().unwrap().remove(0);
    fixture.install.files.write("one.json", receipt.to_string());
    let key = fixture.install.succeeds("ledger key").await;
    assert_mentions(
        &fixture.install.fails(&format!("receipt verify one.json --key {key}")).await,
        "2 humans",
    );
}

#[tokio::test]
async fn approvers_who_race_are_each_counted_once_and_any_one_can_deny() {
    let fixture = ApprovalFixture::with(TWO).await;
    let (ada, bo) =
        (fixture.user("ada --role approver").await, fixture.user("bo --role approver").await);
    let (raced, denied) = (fixture.held("a").await, fixture.held("b").await);

    let answers =
        join_all([&ada, &bo].repeat(5).into_iter().map(|it| raced.decide(it, "APPROVE"))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 2);
    fixture.delete("a").await.assert_allowed();

    denied.decide(&ada, "APPROVE").await;
    denied.decide(&bo, "DENY").await;
    fixture.delete("b").await.assert_refused("approval_denied");
}

#[tokio::test]
async fn an_approval_from_before_a_quorum_was_set_is_asked_for_again() {
    let mut fixture = ApprovalFixture::new().await;
    let earlier = fixture.approved("a").await;
    fixture.reconfigure(TWO).await;

    assert_ne!(HeldCall::of(&earlier.run(&fixture.agent).await).id, earlier.id);
    assert_eq!((&fixture.pending().await[0]["quorum"], fixture.runs()), (&json!(2), 0));
}

#[tokio::test]
async fn with_not_owner_only_another_user_approves_and_the_owner_may_still_deny() {
    let fixture = ApprovalFixture::with("[[tools]]\nmatch = 'files_*'\nnot_owner = true").await;
    let (olga, ada) =
        (fixture.user("Olga --role owner").await, fixture.user("ada --role approver").await);
    let agent = fixture.caller("laptop --owner olga").await;
    agent.call("files_write", json!({})).await.assert_allowed();
    let request = HeldCall::of(&agent.call(DELETE, json!({})).await);

    for could_be_the_owner in [&olga, &fixture.human()] {
        assert_eq!(request.decide(could_be_the_owner, "APPROVE").await.status, 403);
    }
    assert_eq!(request.decide(&ada, "APPROVE").await.status, 200);
    assert_eq!(request.decide(&olga, "DENY").await.status, 200);
}
