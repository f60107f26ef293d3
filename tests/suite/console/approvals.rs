use serde_json::json;

use super::{MARKUP, MARKUP_AS_TEXT, assert_omits};
use crate::{
    approvals::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow},
    harness::{assert_mentions, hidden_field},
};

#[tokio::test]
async fn an_approver_reads_a_request_and_approves_the_digest_that_was_shown() {
    let fixture = ApprovalFixture::new().await;
    let (ada, held_call) =
        (fixture.person("ada --role approver").await, fixture.held("old.log").await);
    assert_mentions(&ada.page("/console/approvals").await, &held_call.page());
    let page = ada.page(&held_call.page()).await;
    for part in ["key:chat", "us-nexus", DELETE, "below trust 80", "old.log", "Time left"] {
        assert_mentions(&page, part);
    }
    assert_eq!(hidden_field(&page, "digest"), held_call.digest);

    let other = HeldCall { digest: fixture.held("other").await.digest, ..held_call.clone() };
    assert_eq!(other.post(&ada, "approve").await.status, 409);
    let fields =
        [("decision", "approve"), ("digest", &held_call.digest), ("rationale", "It is\r\nold")];
    assert_mentions(&ada.submit(&held_call.page(), &fields).await, "It is\nold");

    let ran = fixture.delete("old.log").await;
    ran.assert_allowed();
    assert_eq!(fixture.events("approval.decided").await[0]["by"], "user:ada");
    let page = ada.page(&held_call.page()).await;
    assert_mentions(&page, &format!("/console/calls/{}", ran.receipt()));
    assert_omits(&page, "old.log");
}

#[tokio::test]
async fn a_denied_withdrawn_or_expired_request_does_not_run_and_offers_no_decision() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    let (denied, withdrawn) = (fixture.held("a").await, fixture.approved("b").await);
    assert_mentions(&owner.page(&withdrawn.page()).await, "Withdraw approval");
    for (held_call, path) in [(&denied, "a"), (&withdrawn, "b")] {
        assert_eq!(held_call.post(&owner, "deny").await.status, 303);
        fixture.delete(path).await.assert_refused("approval_denied");
    }
    let expired = fixture.held("c").await;
    fixture.run_out_the_clock().await;

    for (held_call, word) in [(denied, "Denied"), (withdrawn, "Withdrawn"), (expired, "Expired")] {
        let late = held_call.post(&owner, "approve").await;
        assert_eq!(late.status, 409);
        assert_mentions(&late.text, word);
        assert_omits(&late.text, r#"name="decision""#);
    }
    assert_eq!(fixture.runs(), 0);
}

#[tokio::test]
async fn a_note_change_shows_as_a_diff_until_its_connection_ends() {
    let fixture = ApprovalFixture::new().await;
    let (owner, timid) = (fixture.owner().await, fixture.caller("timid --trust 10").await);
    fixture.install.brain().write("plan.md", "# Plan\nPay 10 euros\n");
    let edit = json!({"path": "plan.md", "old": "10", "new": "900"});
    let held_call = HeldCall::of(&timid.call("brain_edit", edit).await);

    let page = owner.page(&held_call.page()).await;
    assert_mentions(&page, "Pay <mark>1</mark>0 euros\n</del>");
    assert_mentions(&page, "Pay <mark>90</mark>0 euros\n</ins>");

    fixture.install.succeeds("connection revoke timid").await;
    assert_mentions(&owner.page(&held_call.page()).await, "can no longer run");
}

#[tokio::test]
async fn what_an_agent_wrote_shows_as_text_and_whole() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    let long = "0123456789abcdef".repeat(1 << 16) + "the end";
    let arguments =
        json!({MARKUP: [MARKUP], "deep": [[[[[MARKUP]]]]], "long": long, "path": "a.txt"});
    let call = HeldCall::of(&fixture.agent.call(DELETE, arguments.clone()).await);
    let workflow = Workflow::start(&fixture.agent, MARKUP).await;
    workflow.add("OBSERVATION", MARKUP).await.assert_allowed();
    let proposal =
        HeldCall::in_json(workflow.propose(DELETE, MARKUP, "CONSEQUENTIAL").await.result());

    for (path, times) in [(call.page(), 2), (proposal.page(), 3), ("/console/approvals".into(), 0)]
    {
        let page = owner.page(&path).await;
        assert_eq!(page.matches(MARKUP_AS_TEXT).count(), times, "{path}");
        assert!(!page.contains("<script>") && !page.contains('\u{202e}'), "{path}");
    }
    let page = owner.page(&call.page()).await;
    assert!(page.find("a.txt").unwrap() < page.find(&long).unwrap());
    assert!(owner.get(&format!("{}/arguments", call.page())).await.json() == arguments);
}
