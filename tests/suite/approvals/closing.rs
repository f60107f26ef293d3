//! A request closes once it is moot, a denial lasts, and an approval is spent only by a call that goes out.

use serde_json::json;

use super::desk::{DELETE, Desk, Ticket, Workflow};
use crate::harness::{Answer, Person, assert_mentions, eventually};

async fn assert_closed(desk: &Desk, ticket: &Ticket, why: &str) {
    let closed = desk.events("approval.closed").await;
    assert!(closed.iter().any(|it| it["approval"] == ticket.id && it["why"] == why), "{closed:?}");
    assert_eq!(desk.install.list("approval list").await, json!([]));
    for decision in ["APPROVE", "DENY"] {
        assert_eq!(ticket.decide(&desk.human(), decision).await.status, 409);
    }
}

#[tokio::test]
async fn a_request_closes_when_its_call_runs_without_it() {
    for tool in [DELETE, "files_read"] {
        let desk = Desk::with("[[tools]]\nmatch = 'files_read'\nautonomy_floor = 80").await;
        let ticket = Ticket::of(&desk.call(tool).await);
        desk.install.succeeds("connection set chat --trust 90").await;
        let ran = desk.call(tool).await;
        ran.assert_allowed();

        assert_closed(&desk, &ticket, "no_longer_needed").await;
        ticket.run(&desk.agent).await.assert_refused("approval_consumed");
        desk.install.user("ada --role approver");
        let ada = Person::sign_in(&desk.server, "ada").await;
        let page = ada.page(&format!("/console/approvals/{}", ticket.id)).await;
        assert_mentions(&page, ran.receipt());
        assert_eq!(desk.runs(), 1);
    }
}

#[tokio::test]
async fn a_request_closes_when_its_connection_can_never_run_it() {
    for (command, why) in [
        ("connection revoke owned", "connection_ended"),
        ("user disable ada", "connection_ended"),
        ("connection set owned --zone sovereign", "zone_changed"),
    ] {
        let desk = Desk::new().await;
        desk.install.user("ada --role owner");
        let agent = desk.caller("owned --owner ada").await;
        let hold = async |path| Ticket::of(&agent.call(DELETE, json!({"path": path})).await);
        let (pending, approved) = (hold("quokka").await, hold("b").await);
        desk.approve(&approved).await;

        desk.install.succeeds(command).await;
        assert_closed(&desk, &pending, why).await;
        assert_closed(&desk, &approved, why).await;
        desk.install.assert_stored_nowhere("quokka").await;
    }
}

#[tokio::test]
async fn arguments_that_change_nothing_do_not_shed_a_denial() {
    let desk = Desk::new().await;
    desk.deny(&Ticket::of(&desk.agent.call("brain_delete", json!({"path": "é.md"})).await)).await;
    desk.deny(&Ticket::of(&desk.agent.call(DELETE, json!({"path": "a"})).await)).await;
    for trust in [55, 100] {
        desk.install.succeeds(&format!("connection set chat --trust {trust}")).await;
        for (tool, arguments) in [
            ("brain_delete", json!({"path": "é.md", "idempotency_key": "k1"})),
            ("brain_delete", json!({"path": "é.md", "idempotency_key": null})),
            ("brain_delete", json!({"path": "e\u{301}.md", "origin": "sovereign"})),
            (DELETE, json!({"path": "a", "attempt": 2})),
        ] {
            desk.agent.call(tool, arguments).await.assert_refused("approval_denied");
        }
    }
    desk.delete("b").await.assert_allowed();
}

#[tokio::test]
async fn of_two_decisions_on_equivalent_calls_the_later_holds() {
    let desk = Desk::new().await;
    let keyed =
        async |key| desk.agent.call(DELETE, json!({"path": "a", "idempotency_key": key})).await;
    let (early, denied) = (Ticket::of(&keyed("1").await), Ticket::of(&keyed("2").await));
    let late = Ticket::of(&keyed("3").await);
    desk.approve(&early).await;
    desk.deny(&denied).await;
    desk.install.succeeds(&format!("approval approve {} --digest {}", late.id, late.digest)).await;

    early.run(&desk.agent).await.assert_refused("approval_denied");
    late.run(&desk.agent).await.assert_allowed();
}

#[tokio::test]
async fn a_denial_lasts_a_fresh_ttl() {
    let mut desk = Desk::with("[approvals]\nttl = '10m'").await;
    let ticket = desk.held("a").await;
    let asked_until = desk.pending().await[0]["expiresAt"].take();
    desk.reconfigure("[approvals]\nttl = '20d'").await;
    let denied = ticket.decide(&desk.human(), "DENY").await.json();
    assert!(
        denied["expiresAt"].as_str().unwrap().get(..10) > asked_until.as_str().unwrap().get(..10)
    );
}

#[tokio::test]
async fn an_approval_and_a_proposal_outlast_a_call_that_could_not_be_sent() {
    let mut desk = Desk::new().await;
    let (ticket, workflow) =
        (desk.approved("a").await, Workflow::start(&desk.agent, "Write").await);
    let proposed = workflow.propose("files_write", "a", "REVERSIBLE_LOCAL").await;
    desk.upstream.stop().await;
    // The first call may find a connection that is not yet known to be dead.
    eventually("it is down", async || desk.call("files_read").await.text.contains("did not run"))
        .await;

    let unsent = desk.delete("a").await;
    assert_mentions(&unsent.text, "did not run");
    assert_mentions(&workflow.execute(&proposed).await.text, "did not run");
    assert_eq!(desk.state(&ticket).await, "approved");
    assert_eq!(desk.install.entries(unsent.receipt()).await[1]["not_run"], true);

    desk.upstream.resume();
    desk.await_working("files_read").await;
    ticket.run(&desk.agent).await.assert_allowed();
    workflow.execute(&proposed).await.assert_allowed();
    ticket.run(&desk.agent).await.assert_refused("approval_consumed");
    workflow.execute(&proposed).await.assert_refused("approval_consumed");
}

#[tokio::test]
async fn an_approval_is_spent_by_a_call_that_may_have_run() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    desk.upstream.answer("delete", Answer::Cut);
    assert_mentions(&desk.delete("a").await.text, "may have run");
    assert_eq!(desk.state(&ticket).await, "spent");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn an_approval_outlasts_an_intent_that_commits_after_its_caller_gave_up() {
    let desk = Desk::new().await;
    let ticket = desk.approved("a").await;
    let slow_commit = "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(6); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER fault AFTER INSERT ON ledger INITIALLY DEFERRED
            FOR EACH ROW WHEN (NEW.event = 'call.allowed') EXECUTE FUNCTION fault()";
    desk.install.database.execute(slow_commit).await;
    desk.delete("a").await.assert_refused("ledger_unavailable");

    assert_eq!(desk.await_event("call.finished").await["not_run"], true);
    desk.install.database.stop_failing().await;
    ticket.run(&desk.agent).await.assert_allowed();
    assert_eq!(desk.runs(), 1);
}

#[tokio::test]
async fn evidence_added_after_the_decision_is_shown_apart() {
    let desk = Desk::new().await;
    let workflow = Workflow::start(&desk.agent, "Tidy up").await;
    workflow.add("OBSERVATION", "Seen before").await.assert_allowed();
    let ticket = Ticket::in_json(workflow.propose(DELETE, "a", "CONSEQUENTIAL").await.result());
    desk.approve(&ticket).await;
    workflow.add("OBSERVATION", "Slipped in").await.assert_allowed();

    let claims = desk.install.list("approval list").await[0]["agentClaims"].take();
    assert_eq!(claims["evidence"].as_array().unwrap().len(), 1);
    assert_eq!(claims["laterEvidence"][0]["claim"], "Slipped in");
    assert_eq!(workflow.inspect().await.result()["decisions"][0]["evidenceSeen"], 1);
    desk.install.user("ada --role approver");
    let ada = Person::sign_in(&desk.server, "ada").await;
    let page = ada.page(&format!("/console/approvals/{}", ticket.id)).await;
    let (reviewed, later) = page.split_once("Added after the decision").unwrap();
    assert!(reviewed.contains("Seen before") && later.contains("Slipped in"));
}

#[tokio::test]
async fn a_proposal_for_a_call_that_is_already_held_brings_its_claims() {
    let desk = Desk::new().await;
    let ticket = desk.held("a").await;
    let workflow = Workflow::start(&desk.agent, "Free some space").await;
    assert_eq!(
        Ticket::in_json(workflow.propose(DELETE, "a", "CONSEQUENTIAL").await.result()),
        ticket
    );
    assert_eq!(desk.pending().await[0]["agentClaims"]["intent"], "Free some space");
}

#[tokio::test]
async fn spelling_out_a_captures_defaults_does_not_shed_its_denial() {
    let desk = Desk::new().await;
    let agent = desk.caller("wary --trust 10").await;
    desk.deny(&Ticket::of(&agent.capture("hi").await)).await;
    for (key, value) in [("title", ""), ("folder", "Inbox/"), ("classification", "internal")] {
        let arguments = json!({"content": "hi", key: value});
        agent.call("capture", arguments).await.assert_refused("approval_denied");
    }
    Ticket::of(&agent.call("capture", json!({"content": "hi", "folder": "Work"})).await);
}
