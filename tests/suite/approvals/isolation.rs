//! Who may see and decide what: connections, zones, roles and tenants.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow, pending_for};
use crate::harness::{Agent, Reply};

/// Every tool answers `agent` about this workflow as it does about one that was never started.
async fn assert_does_not_exist(agent: &Agent, workflow: &Workflow, proposed: &Reply) {
    let try_all = async |id| {
        let workflow = Workflow { agent: agent.clone(), id };
        let replies = [
            workflow.inspect().await,
            workflow.call("get_receipt", json!({})).await,
            workflow.add("OBSERVATION", "Mine now").await,
            workflow.propose("brain_read", "a.md", "INFORMATIONAL").await,
            workflow.execute(proposed).await,
        ];
        replies.map(|reply| (reply.is_error, reply.verdict, reply.text))
    };
    let answers = try_all(workflow.id.clone()).await;
    assert!(answers.iter().all(|(is_error, ..)| *is_error), "{answers:?}");
    assert_eq!(answers, try_all(proposed.result()["actionId"].clone()).await);
}

#[tokio::test]
async fn another_connection_can_neither_see_nor_use_a_workflow() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Merger").await;
    let proposed = workflow.propose("files_write", "a", "INFORMATIONAL").await;
    let other = fixture.caller("other --zone sovereign --trust 100").await;

    assert_does_not_exist(&other, &workflow, &proposed).await;
    let own = Workflow::start(&other, "Borrow").await;
    own.execute(&proposed).await.assert_refused("invalid_arguments");
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn a_workflow_keeps_the_highest_clearance_that_wrote_to_it() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Plain").await;
    let proposed = workflow.propose("files_write", "a", "INFORMATIONAL").await;
    fixture.install.succeeds("connection set chat --zone sovereign").await;
    workflow.add("OBSERVATION", "The merger is on").await.assert_allowed();

    fixture.install.succeeds("connection set chat --zone us-nexus").await;

    assert_does_not_exist(&fixture.agent, &workflow, &proposed).await;
}

#[tokio::test]
async fn an_agents_credential_decides_nothing_and_a_humans_calls_nothing() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.held("a").await;
    let owner = fixture.user("olga --role owner").await;

    let trusted = fixture.caller("laptop --zone sovereign --trust 100 --owner olga").await;
    for agent in [&fixture.agent, &trusted, &fixture.server.stranger()] {
        assert_eq!(pending_for(agent).await.status, 401);
        assert_eq!(held_call.decide(agent, "APPROVE").await.status, 401);
    }
    for human in [owner, fixture.human()] {
        assert_eq!(held_call.run(&human).await.http.status, 401);
    }
    assert_eq!(fixture.state(&held_call).await, "pending");
}

#[tokio::test]
async fn approvers_and_owners_decide_and_auditors_do_not() {
    let fixture = ApprovalFixture::new().await;
    for (role, status) in [("auditor", 403), ("approver", 200), ("owner", 200)] {
        let (human, held_call) =
            (fixture.user(&format!("an-{role} --role {role}")).await, fixture.held(role).await);
        assert_eq!(pending_for(&human).await.status, status, "{role}");
        assert_eq!(held_call.decide(&human, "APPROVE").await.status, status, "{role}");
    }
}

#[tokio::test]
async fn a_disabled_owner_decides_nothing_and_their_agents_approval_runs_nothing() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.user("olga --role owner").await;
    let agent = fixture.caller("hers --owner olga").await;
    let held_call = HeldCall::of(&agent.call(DELETE, json!({})).await);
    assert_eq!(held_call.decide(&owner, "APPROVE").await.status, 200);

    fixture.install.succeeds("user disable olga").await;

    assert_eq!(held_call.run(&agent).await.http.status, 401);
    assert_eq!(fixture.held("a").await.decide(&owner, "APPROVE").await.status, 401);
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn another_tenant_sees_and_decides_nothing() {
    let fixture = ApprovalFixture::with("[tenants.acme.brain]").await;
    let workflow = Workflow::start(&fixture.agent, "Merger").await;
    let proposed = workflow.propose(DELETE, "a", "CONSEQUENTIAL").await;
    let held_call = HeldCall::in_json(proposed.result());
    let agent = fixture.caller("chat --tenant acme --zone sovereign --trust 100").await;
    let human = fixture.user("olga --role owner --tenant acme").await;

    assert_eq!(pending_for(&human).await.json(), json!([]));
    assert_eq!(held_call.decide(&human, "APPROVE").await.status, 404);
    assert_eq!(fixture.install.list("approval list --tenant acme").await, json!([]));
    fixture.install.fails(&format!("approval deny {} --tenant acme", held_call.id)).await;

    fixture.approve(&held_call).await;
    assert_does_not_exist(&agent, &workflow, &proposed).await;
    held_call.run(&agent).await.assert_refused("invalid_arguments");
    assert_eq!(agent.call("held_list", json!({})).await.result()["held"], json!([]));
    let receipt = agent.post(&format!("/receipts/{}", proposed.receipt())).method("GET").await;
    assert_eq!((receipt.status, fixture.runs()), (404, 0));

    let theirs =
        HeldCall::of(&fixture.caller("low --tenant acme --trust 0").await.capture("Text").await);
    assert_eq!(theirs.decide(&fixture.human(), "APPROVE").await.status, 404);
}
