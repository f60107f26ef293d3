//! A held call's arguments are kept only while they may still run.

use serde_json::json;

use super::desk::{DELETE, Desk, Workflow};
use crate::harness::eventually;

const SECRET: &str = "quokka-merger";

/// Long enough to spill over several of SQLite's pages.
fn long_secret() -> String {
    SECRET.repeat(2000)
}

#[tokio::test]
async fn arguments_are_erased_once_spent() {
    let desk = Desk::new().await;
    desk.approved(&long_secret()).await.run(&desk.agent).await.assert_allowed();
    desk.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn arguments_are_erased_once_denied_or_withdrawn() {
    let desk = Desk::new().await;
    desk.deny(&desk.held(SECRET).await).await;
    desk.install.assert_stored_nowhere(SECRET).await;

    let ticket = desk.approved(&long_secret()).await;
    desk.install.succeeds(&format!("approval deny {}", ticket.id)).await;
    desk.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn arguments_are_erased_once_expired() {
    let desk = Desk::with("[approvals]\nttl = '1s'").await;
    desk.held(&long_secret()).await;
    desk.await_event("approval.expired").await;
    let is_gone = async || desk.install.files.files_holding(SECRET).is_empty();
    eventually("no file holds the arguments", is_gone).await;
    desk.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn a_proposals_payload_is_erased_once_it_has_run() {
    let desk = Desk::new().await;
    let workflow = Workflow::start(&desk.agent, "Tidy").await;
    let proposed = workflow.propose("files_write", &long_secret(), "REVERSIBLE_LOCAL").await;
    workflow.execute(&proposed).await.assert_allowed();
    desk.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn nothing_of_a_refused_proposal_is_stored() {
    let desk = Desk::new().await;
    let proposal = json!({
        "capability": "capture",
        "payload": {"content": SECRET, "classification": "confidential"},
        "summary": SECRET,
        "consequence": "CONSEQUENTIAL",
    });
    let workflow = Workflow::start(&desk.agent, "Save").await;
    workflow.call("propose_action", proposal).await.assert_refused("confidential_refused");
    desk.install.assert_stored_nowhere(SECRET).await;
}

#[tokio::test]
async fn neither_an_agents_claims_nor_a_humans_rationale_reach_the_ledger_or_the_log() {
    let desk = Desk::new().await;
    let workflow = Workflow::start(&desk.agent, SECRET).await;
    workflow.add("OBSERVATION", SECRET).await.assert_allowed();
    workflow.propose(DELETE, SECRET, "CONSEQUENTIAL").await.assert_allowed();
    let ticket = desk.await_pending().await;

    let denial = json!({"decision": "DENY", "actionDigest": ticket.digest, "rationale": "wombat"});
    let route = format!("/human/approvals/{}/decision", ticket.id);
    assert_eq!(desk.human().post(&route).body(denial.to_string()).await.status, 200);

    let told = desk.install.succeeds("ledger export").await + &desk.server.stderr();
    assert!(!told.contains(SECRET) && !told.contains("wombat"), "{told}");
    assert!(!workflow.inspect().await.text.contains("wombat"));
}
