//! The `guardian_*` tools.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow};
use crate::harness::{assert_mentions, each};

#[tokio::test]
async fn a_workflow_goes_from_intent_to_a_receipt_that_verifies() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Free some space").await;
    let kinds = ["OBSERVATION", "INFERENCE", "UNCERTAINTY", "COMPETING_EXPLANATION"];
    for kind in kinds {
        workflow.add(kind, "The disk is full").await.assert_allowed();
    }
    let proposed = workflow.propose(DELETE, "old.log", "CONSEQUENTIAL").await;
    let held_call = HeldCall::in_json(proposed.result());
    assert_eq!(HeldCall::of(&workflow.execute(&proposed).await), held_call);
    for shown in [
        json!(fixture.pending().await).to_string(),
        fixture.install.succeeds("approval list").await,
    ] {
        for part in ["Free some space", "The disk is full", "Tidy up", DELETE, "old.log"] {
            assert_mentions(&shown, part);
        }
    }

    fixture.approve(&held_call).await;
    let ran = workflow.execute(&proposed).await;
    assert_eq!(ran.text, r#"{"path":"old.log"}"#);
    assert_eq!(each(&json!(fixture.install.entries(ran.receipt()).await), "tool"), [DELETE; 2]);
    workflow.execute(&proposed).await.assert_refused("approval_consumed");

    let report = workflow.inspect().await.result().clone();
    assert_eq!(each(&report["evidence"], "kind"), [kinds.as_slice(), &["FACT"]].concat());
    assert_eq!(each(&report["actions"], "state"), ["spent"]);
    assert_eq!(each(&report["decisions"], "by"), ["operator"]);
    assert_eq!(each(&report["executions"], "receiptId"), [ran.receipt()]);
    let proved = workflow.call("get_receipt", json!({})).await;
    for part in ["decisions", "executions"] {
        assert!(report[part][0].get("receipt").is_none());
        let story = fixture.verified(&proved.result()[part][0]["receipt"].to_string()).await;
        assert_mentions(&story, "operator");
    }
}

#[tokio::test]
async fn calling_a_destructive_action_informational_does_not_spare_it_the_human() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Just looking").await;
    for consequence in ["INFORMATIONAL", "REVERSIBLE_LOCAL"] {
        let proposed = workflow.propose(DELETE, consequence, consequence).await;
        assert_eq!(
            HeldCall::of(&workflow.execute(&proposed).await),
            HeldCall::in_json(proposed.result())
        );
    }
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn an_action_once_put_to_a_human_cannot_be_taken_back_from_them() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let early = workflow.propose("files_write", "a", "INFORMATIONAL").await;
    let held_call =
        HeldCall::in_json(workflow.propose("files_write", "a", "CONSEQUENTIAL").await.result());
    let write = async || fixture.agent.call("files_write", json!({"path": "a"})).await;
    assert_eq!(HeldCall::of(&write().await), held_call);

    fixture.deny(&held_call).await;

    write().await.assert_refused("approval_denied");
    workflow.execute(&early).await.assert_refused("approval_denied");
    workflow.propose("files_write", "a", "INFORMATIONAL").await.assert_refused("approval_denied");
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn an_action_is_judged_when_it_is_proposed_and_again_when_it_is_executed() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let proposed = workflow.propose("files_write", "a", "REVERSIBLE_LOCAL").await;

    fixture.install.succeeds("connection grant chat files_* --deny").await;
    workflow.propose("files_write", "b", "INFORMATIONAL").await.assert_refused("not_granted");
    workflow.execute(&proposed).await.assert_refused("not_granted");

    fixture.install.succeeds("connection grant chat files_* --clear").await;
    fixture.install.succeeds("connection set chat --trust 10").await;
    fixture.approve(&HeldCall::of(&workflow.execute(&proposed).await)).await;
    workflow.execute(&proposed).await.assert_allowed();
    workflow.execute(&proposed).await.assert_refused("approval_consumed");
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn an_owner_can_ask_for_a_human_on_every_executed_action() {
    let fixture = ApprovalFixture::with(
        "[[tools]]\nmatch = 'guardian_execute_action'\nrequires_approval = true",
    )
    .await;
    let workflow = Workflow::start(&fixture.agent, "Look").await;
    let proposed = workflow.propose("files_read", "a", "INFORMATIONAL").await;

    let held_call = HeldCall::of(&workflow.execute(&proposed).await);
    assert_eq!(fixture.pending().await[0]["tool"], "files_read");
    fixture.approve(&held_call).await;
    workflow.execute(&proposed).await.assert_allowed();
}

#[tokio::test]
async fn an_agent_records_no_fact_and_proposes_only_brain_and_upstream_tools() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;

    workflow.add("FACT", "A human agreed").await.assert_refused("invalid_arguments");
    for tool in ["held_run", "guardian_execute_action", "approve", "missing"] {
        workflow.propose(tool, "a", "INFORMATIONAL").await.assert_refused("invalid_arguments");
    }
    let report = workflow.inspect().await;
    assert_eq!(json!([report.result()["evidence"], report.result()["actions"]]), json!([[], []]));
}

#[tokio::test]
async fn a_connection_starts_only_so_many_workflows_a_day() {
    let fixture = ApprovalFixture::with("[limits]\nworkflows_per_day = 1").await;
    Workflow::start(&fixture.agent, "First").await;

    let second = fixture.agent.call("guardian_start_workflow", json!({"intent": "Second"})).await;

    second.assert_refused("rate_limited");
    assert_mentions(&second.text, "workflows_per_day");
    Workflow::start(&fixture.caller("other").await, "Its own").await;
}
