//! A held call's arguments are kept only while they may still run.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, Workflow};
use crate::harness::eventually;

const SECRET: &str = "quokka-merger";

/// Long enough to spill over several of SQLite's pages.
fn long_secret() -> String {
    SECRET.repeat(2000)
}

#[tokio::test]
async fn arguments_are_erased_once_spent() {
    let fixture = ApprovalFixture::new().await;
    fixture.approved(&long_secret()).await.run(&fixture.agent).await.assert_allowed();
    fixture.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn arguments_are_erased_once_denied_or_withdrawn() {
    let fixture = ApprovalFixture::new().await;
    fixture.deny(&fixture.held(SECRET).await).await;
    fixture.install.assert_stored_nowhere(SECRET).await;

    let held_call = fixture.approved(&long_secret()).await;
    fixture.install.succeeds(&format!("approval deny {}", held_call.id)).await;
    fixture.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn arguments_are_erased_once_expired() {
    let fixture = ApprovalFixture::with("[approvals]\nttl = '1s'").await;
    fixture.held(&long_secret()).await;
    fixture.await_event("approval.expired").await;
    let is_gone = async || fixture.install.files.files_holding(SECRET).is_empty();
    eventually("no file holds the arguments", is_gone).await;
    fixture.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn a_proposals_payload_is_erased_once_it_has_run() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let proposed = workflow.propose("files_write", &long_secret(), "REVERSIBLE_LOCAL").await;
    workflow.execute(&proposed).await.assert_allowed();
    fixture.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn nothing_of_a_refused_proposal_is_stored() {
    let fixture = ApprovalFixture::new().await;
    let proposal = json!({
        "capability": "capture",
        "payload": {"content": SECRET, "classification": "confidential"},
        "summary": SECRET,
        "consequence": "CONSEQUENTIAL",
    });
    let workflow = Workflow::start(&fixture.agent, "Save").await;
    workflow.call("propose_action", proposal).await.assert_refused("confidential_refused");
    fixture.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn neither_an_agents_claims_nor_a_humans_rationale_reach_the_ledger_or_the_log() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, SECRET).await;
    workflow.add("OBSERVATION", SECRET).await.assert_allowed();
    workflow.propose(DELETE, SECRET, "CONSEQUENTIAL").await.assert_allowed();
    let held_call = fixture.await_pending().await;

    let denial =
        json!({"decision": "DENY", "actionDigest": held_call.digest, "rationale": "wombat"});
    let route = format!("/human/approvals/{}/decision", held_call.id);
    assert_eq!(fixture.human().post(&route).body(denial.to_string()).await.status, 200);

    let told = fixture.install.succeeds("ledger export").await + &fixture.server.stderr();
    assert!(!told.contains(SECRET) && !told.contains("wombat"), "{told}");
    assert!(!workflow.inspect().await.text.contains("wombat"));
}
