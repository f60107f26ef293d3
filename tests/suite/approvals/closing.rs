//! A request closes once it is moot, a denial lasts, and an approval is spent only by a call that goes out.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow};
use crate::harness::{Answer, Person, assert_mentions, eventually};

async fn assert_closed(fixture: &ApprovalFixture, held_call: &HeldCall, why: &str) {
    let closed = fixture.events("approval.closed").await;
    assert!(
        closed.iter().any(|it| it["approval"] == held_call.id && it["why"] == why),
        "{closed:?}"
    );
    assert_eq!(fixture.install.list("approval list").await, json!([]));
    for decision in ["APPROVE", "DENY"] {
        assert_eq!(held_call.decide(&fixture.human(), decision).await.status, 409);
    }
}

#[tokio::test]
async fn a_request_closes_when_its_call_runs_without_it() {
    for tool in [DELETE, "files_read"] {
        let fixture =
            ApprovalFixture::with("[[tools]]\nmatch = 'files_read'\nautonomy_floor = 80").await;
        let held_call = HeldCall::of(&fixture.call(tool).await);
        fixture.install.succeeds("connection set chat --trust 90").await;
        let ran = fixture.call(tool).await;
        ran.assert_allowed();

        assert_closed(&fixture, &held_call, "no_longer_needed").await;
        held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
        fixture.install.user("ada --role approver");
        let ada = Person::sign_in(&fixture.server, "ada").await;
        let page = ada.page(&format!("/console/approvals/{}", held_call.id)).await;
        assert_mentions(&page, ran.receipt());
        assert_eq!(fixture.runs(), 1);
    }
}

#[tokio::test]
async fn a_request_closes_when_its_connection_can_never_run_it() {
    for (command, why) in [
        ("connection revoke owned", "connection_ended"),
        ("user disable ada", "connection_ended"),
        ("connection set owned --zone sovereign", "zone_changed"),
    ] {
        let fixture = ApprovalFixture::new().await;
        fixture.install.user("ada --role owner");
        let agent = fixture.caller("owned --owner ada").await;
        let hold = async |path| HeldCall::of(&agent.call(DELETE, json!({"path": path})).await);
        let (pending, approved) = (hold("quokka").await, hold("b").await);
        fixture.approve(&approved).await;

        fixture.install.succeeds(command).await;
        assert_closed(&fixture, &pending, why).await;
        assert_closed(&fixture, &approved, why).await;
        fixture.install.assert_stored_nowhere("quokka").await;
    }
}

#[tokio::test]
async fn arguments_that_change_nothing_do_not_shed_a_denial() {
    let fixture = ApprovalFixture::new().await;
    fixture
        .deny(&HeldCall::of(&fixture.agent.call("brain_delete", json!({"path": "é.md"})).await))
        .await;
    fixture.deny(&HeldCall::of(&fixture.agent.call(DELETE, json!({"path": "a"})).await)).await;
    for trust in [55, 100] {
        fixture.install.succeeds(&format!("connection set chat --trust {trust}")).await;
        for (tool, arguments) in [
            ("brain_delete", json!({"path": "é.md", "idempotency_key": "k1"})),
            ("brain_delete", json!({"path": "é.md", "idempotency_key": null})),
            ("brain_delete", json!({"path": "e\u{301}.md", "origin": "sovereign"})),
            (DELETE, json!({"path": "a", "attempt": 2})),
        ] {
            fixture.agent.call(tool, arguments).await.assert_refused("approval_denied");
        }
    }
    fixture.delete("b").await.assert_allowed();
}

#[tokio::test]
async fn of_two_decisions_on_equivalent_calls_the_later_holds() {
    let fixture = ApprovalFixture::new().await;
    let keyed =
        async |key| fixture.agent.call(DELETE, json!({"path": "a", "idempotency_key": key})).await;
    let (early, denied) = (HeldCall::of(&keyed("1").await), HeldCall::of(&keyed("2").await));
    let late = HeldCall::of(&keyed("3").await);
    fixture.approve(&early).await;
    fixture.deny(&denied).await;
    fixture
        .install
        .succeeds(&format!("approval approve {} --digest {}", late.id, late.digest))
        .await;

    early.run(&fixture.agent).await.assert_refused("approval_denied");
    late.run(&fixture.agent).await.assert_allowed();
}

#[tokio::test]
async fn a_denial_lasts_a_fresh_ttl() {
    let mut fixture = ApprovalFixture::with("[approvals]\nttl = '10m'").await;
    let held_call = fixture.held("a").await;
    let asked_until = fixture.pending().await[0]["expiresAt"].take();
    fixture.reconfigure("[approvals]\nttl = '20d'").await;
    let denied = held_call.decide(&fixture.human(), "DENY").await.json();
    assert!(
        denied["expiresAt"].as_str().unwrap().get(..10) > asked_until.as_str().unwrap().get(..10)
    );
}

#[tokio::test]
async fn an_approval_and_a_proposal_outlast_a_call_that_could_not_be_sent() {
    let mut fixture = ApprovalFixture::new().await;
    let (held_call, workflow) =
        (fixture.approved("a").await, Workflow::start(&fixture.agent, "Write").await);
    let proposed = workflow.propose("files_write", "a", "REVERSIBLE_LOCAL").await;
    fixture.upstream.stop().await;
    // The first call may find a connection that is not yet known to be dead.
    eventually("it is down", async || {
        fixture.call("files_read").await.text.contains("did not run")
    })
    .await;

    let unsent = fixture.delete("a").await;
    assert_mentions(&unsent.text, "did not run");
    assert_mentions(&workflow.execute(&proposed).await.text, "did not run");
    assert_eq!(fixture.state(&held_call).await, "approved");
    assert_eq!(fixture.install.entries(unsent.receipt()).await[1]["not_run"], true);

    fixture.upstream.resume();
    fixture.await_working("files_read").await;
    held_call.run(&fixture.agent).await.assert_allowed();
    workflow.execute(&proposed).await.assert_allowed();
    held_call.run(&fixture.agent).await.assert_refused("approval_consumed");
    workflow.execute(&proposed).await.assert_refused("approval_consumed");
}

#[tokio::test]
async fn an_approval_is_spent_by_a_call_that_may_have_run() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    fixture.upstream.answer("delete", Answer::Cut);
    assert_mentions(&fixture.delete("a").await.text, "may have run");
    assert_eq!(fixture.state(&held_call).await, "spent");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn an_approval_outlasts_an_intent_that_commits_after_its_caller_gave_up() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.approved("a").await;
    let slow_commit = "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(6); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER fault AFTER INSERT ON ledger INITIALLY DEFERRED
            FOR EACH ROW WHEN (NEW.event = 'call.allowed') EXECUTE FUNCTION fault()";
    fixture.install.database.execute(slow_commit).await;
    fixture.delete("a").await.assert_refused("ledger_unavailable");

    assert_eq!(fixture.await_event("call.finished").await["not_run"], true);
    fixture.install.database.stop_failing().await;
    held_call.run(&fixture.agent).await.assert_allowed();
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn evidence_added_after_the_decision_is_shown_apart() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy up").await;
    workflow.add("OBSERVATION", "Seen before").await.assert_allowed();
    let held_call =
        HeldCall::in_json(workflow.propose(DELETE, "a", "CONSEQUENTIAL").await.result());
    fixture.approve(&held_call).await;
    workflow.add("OBSERVATION", "Slipped in").await.assert_allowed();

    let claims = fixture.install.list("approval list").await[0]["agentClaims"].take();
    assert_eq!(claims["evidence"].as_array().unwrap().len(), 1);
    assert_eq!(claims["laterEvidence"][0]["claim"], "Slipped in");
    assert_eq!(workflow.inspect().await.result()["decisions"][0]["evidenceSeen"], 1);
    fixture.install.user("ada --role approver");
    let ada = Person::sign_in(&fixture.server, "ada").await;
    let page = ada.page(&format!("/console/approvals/{}", held_call.id)).await;
    let (reviewed, later) = page.split_once("Added after the decision").unwrap();
    assert!(reviewed.contains("Seen before") && later.contains("Slipped in"));
}

#[tokio::test]
async fn a_proposal_for_a_call_that_is_already_held_brings_its_claims() {
    let fixture = ApprovalFixture::new().await;
    let held_call = fixture.held("a").await;
    let workflow = Workflow::start(&fixture.agent, "Free some space").await;
    assert_eq!(
        HeldCall::in_json(workflow.propose(DELETE, "a", "CONSEQUENTIAL").await.result()),
        held_call
    );
    assert_eq!(fixture.pending().await[0]["agentClaims"]["intent"], "Free some space");
}

#[tokio::test]
async fn spelling_out_a_captures_defaults_does_not_shed_its_denial() {
    let fixture = ApprovalFixture::new().await;
    let agent = fixture.caller("wary --trust 10").await;
    fixture.deny(&HeldCall::of(&agent.capture("hi").await)).await;
    for (key, value) in [("title", ""), ("folder", "Inbox/"), ("classification", "internal")] {
        let arguments = json!({"content": "hi", key: value});
        agent.call("capture", arguments).await.assert_refused("approval_denied");
    }
    HeldCall::of(&agent.call("capture", json!({"content": "hi", "folder": "Work"})).await);
}
