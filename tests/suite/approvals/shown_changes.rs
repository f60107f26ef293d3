//! An approval covers the change to the notes that was shown, and no other.

use serde_json::{Value, json};

use super::fixture::{ApprovalFixture, HeldCall, Workflow};
use crate::harness::{Person, Reply, assert_mentions, form_fields};

const PAY: &str = "Alice: pending\nBob: on hold\n";
const REORDERED: &str = "Alice: cancelled\nBob: pending\n";

async fn with_note(text: &str) -> ApprovalFixture {
    let fixture = ApprovalFixture::new().await;
    fixture.install.succeeds("connection set chat --trust 10").await;
    fixture.install.brain().write("Pay.md", text);
    fixture.agent.await_found("Pay").await;
    fixture
}

async fn on_pay(fixture: &ApprovalFixture, tool: &str, arguments: &Value) -> Reply {
    let mut arguments = arguments.clone();
    arguments["path"] = "Pay.md".into();
    fixture.agent.call(tool, arguments).await
}

fn pay() -> Value {
    json!({"old": "pending", "new": "PAID"})
}

#[tokio::test]
async fn a_change_that_differs_from_the_approved_one_goes_back_to_a_human() {
    let sections = "# May\n## Todo\na\n";
    for (tool, arguments, then, now) in [
        ("brain_edit", pay(), PAY, REORDERED),
        ("brain_edit", pay(), "Alice\npending\nBob\nheld\n", "Alice\ngone\nBob\npending\n"),
        ("brain_delete", json!({}), PAY, &format!("{PAY}Carol: new\n")),
        ("brain_move", json!({"to": "Old.md"}), PAY, REORDERED),
        ("brain_set_properties", json!({"set": {"a": 3}}), "---\na: 1\n---\n", "---\na: 2\n---\n"),
        (
            "brain_append",
            json!({"section": "Todo", "content": "b"}),
            sections,
            &sections.replace("May", "June"),
        ),
    ] {
        let fixture = with_note(then).await;
        let first = HeldCall::of(&on_pay(&fixture, tool, &arguments).await);
        fixture.approve(&first).await;
        fixture.install.brain().write("Pay.md", now);

        let second = HeldCall::of(&on_pay(&fixture, tool, &arguments).await);
        assert_eq!(fixture.install.brain().read("Pay.md"), now, "{tool}");
        assert_eq!(first.decide(&fixture.human(), "APPROVE").await.status, 409);
        assert_eq!(HeldCall::of(&first.run(&fixture.agent).await), second);
        fixture.approve(&second).await;
        second.run(&fixture.agent).await.assert_allowed();
    }
}

#[tokio::test]
async fn a_daily_note_goes_back_to_a_human_when_its_template_changes() {
    let fixture = with_note("At {{time:x}}").await;
    fixture.install.brain().write(".obsidian/daily-notes.json", r#"{"template": "Pay"}"#);
    let open = async || fixture.agent.call("brain_daily", json!({"date": "2027-01-02"})).await;
    fixture.approve(&HeldCall::of(&open().await)).await;
    fixture.install.brain().write("Pay.md", "Never shown, at {{time:x}}");
    fixture.approve(&HeldCall::of(&open().await)).await;
    open().await.result();
}

#[tokio::test]
async fn the_same_change_still_runs_in_a_note_that_changed_elsewhere() {
    let grown = format!("Intro\n\n{PAY}Carol: new");
    for (tool, arguments, now, then) in [
        ("brain_append", json!({"content": "Dan\n"}), &*grown, format!("{grown}\nDan\n")),
        (
            "brain_edit",
            pay(),
            "Alice: pending\r\nBob: paid\r\n",
            "Alice: PAID\r\nBob: paid\r\n".into(),
        ),
    ] {
        let fixture = with_note(PAY).await;
        fixture.approve(&HeldCall::of(&on_pay(&fixture, tool, &arguments).await)).await;
        fixture.install.brain().write("Pay.md", now);
        on_pay(&fixture, tool, &arguments).await.assert_allowed();
        assert_eq!(fixture.install.brain().read("Pay.md"), then);
    }
}

#[tokio::test]
async fn approving_a_call_that_could_not_run_does_not_cover_what_it_would_do_later() {
    let fixture = with_note(PAY).await;
    let delete = async || fixture.agent.call("brain_delete", json!({"path": "New.md"})).await;
    fixture.approve(&HeldCall::of(&delete().await)).await;
    fixture.install.brain().write("New.md", "Written since");
    HeldCall::of(&delete().await);
}

#[tokio::test]
async fn a_page_approves_only_the_change_that_it_showed() {
    let fixture = with_note(PAY).await;
    fixture.install.user("ada --role approver");
    let ada = Person::sign_in(&fixture.server, "ada").await;
    let held_call = HeldCall::of(&on_pay(&fixture, "brain_delete", &json!({})).await);
    let page = format!("/console/approvals/{}", held_call.id);
    let old_tab = form_fields(&ada.page(&page).await, "decision");
    fixture.install.brain().write("Pay.md", format!("{PAY}Written since\n"));

    let refused = ada.post_form(&page, &old_tab, &[("decision", "approve")]).await;
    assert_eq!(refused.status, 409);
    assert_mentions(&refused.text, "Written since");
    let fresh = form_fields(&refused.text, "decision");
    assert_eq!(ada.post_form(&page, &fresh, &[("decision", "approve")]).await.status, 303);
    held_call.run(&fixture.agent).await.assert_allowed();
}

#[tokio::test]
async fn a_proposal_follows_the_request_that_replaces_its_own() {
    let fixture = with_note(PAY).await;
    let workflow = Workflow::start(&fixture.agent, "Tidy up").await;
    let proposed = workflow.propose("brain_delete", "Pay.md", "CONSEQUENTIAL").await;
    fixture.approve(&HeldCall::in_json(proposed.result())).await;
    fixture.install.brain().write("Pay.md", REORDERED);

    let again = HeldCall::of(&workflow.execute(&proposed).await);
    assert_eq!(fixture.pending().await[0]["agentClaims"]["intent"], "Tidy up");
    fixture.approve(&again).await;
    workflow.execute(&proposed).await.assert_allowed();
    assert_eq!(workflow.inspect().await.result()["decisions"].as_array().unwrap().len(), 2);
}
