//! Getting through many requests, as a hurried person does.

use serde_json::json;

use super::assert_omits;
use crate::approvals::fixture::{ApprovalFixture, HeldCall, Workflow};
use crate::harness::{Answer, Person, Request, assert_mentions};

const QUEUE: &str = "/console/approvals";

fn post_rows(person: &Person, rows: &[&HeldCall], decision: &str) -> Request {
    let names: Vec<_> = rows.iter().map(|row| format!("request_{}", row.id)).collect();
    let boxes = names.iter().zip(rows).map(|(name, row)| (name.as_str(), row.digest.as_str()));
    person.post(QUEUE, &Vec::from_iter(boxes.chain([("decision", decision)])))
}

#[tokio::test]
async fn rows_say_what_would_happen_and_are_filtered_and_decided_together_by_their_own_digests() {
    let fixture = ApprovalFixture::new().await;
    let (owner, timid) = (fixture.owner().await, fixture.caller("timid --trust 10").await);
    fixture.install.brain().write("Projects/Roof.md", "Slate");
    let note = HeldCall::of(&timid.call("brain_delete", json!({"path": "Projects/Roof.md"})).await);
    let write = HeldCall::of(&timid.call("files_write", json!({"path": "x"})).await);
    let log = fixture.held("old.log").await;

    let all = owner.page(QUEUE).await;
    for part in ["Delete Projects/Roof.md", "Delete old.log", "Write x", ">destructive<"] {
        assert_mentions(&all, part);
    }
    for (filter, expected) in [("text=ROOF+timid", &note), ("risk=write", &write)] {
        let page = owner.page(&format!("{QUEUE}?{filter}")).await;
        assert_eq!(
            (page.matches("type=\"checkbox\" id").count(), page.contains(&expected.id)),
            (1, true)
        );
    }

    let swapped = HeldCall { digest: note.digest.clone(), ..log.clone() };
    let partly = post_rows(&owner, &[&note, &write, &swapped], "approve").await;
    assert_mentions(&partly.text, "2 of the 3 were decided");
    assert_eq!(fixture.await_pending().await, log);
    assert_eq!(post_rows(&owner, &[], "approve").await.status, 422);
    assert_eq!(post_rows(&owner, &[&log], "deny").await.status, 303);
    assert_eq!(
        (fixture.pending().await.len(), fixture.events("approval.decided").await.len()),
        (0, 3)
    );
}

#[tokio::test]
async fn a_page_of_the_queue_that_has_emptied_shows_the_last_that_has_not() {
    let fixture = ApprovalFixture::new().await;
    let (owner, request) = (fixture.owner().await, fixture.held("a").await);
    assert_mentions(&owner.page(&format!("{QUEUE}?from=20")).await, &request.id);
}

#[tokio::test]
async fn a_second_press_changes_nothing_and_the_page_leads_to_the_next_request() {
    let fixture = ApprovalFixture::new().await;
    let (owner, first, second) =
        (fixture.owner().await, fixture.held("a").await, fixture.held("b").await);
    let (one, two) = tokio::join!(
        first.post(&owner, "approve").into_future(),
        first.post(&owner, "approve").into_future()
    );
    assert_eq!(
        (one.status, two.status, fixture.events("approval.decided").await.len()),
        (303, 303, 1)
    );

    let page = owner.page(&first.page()).await;
    let (_, bar) = page.split_once(r#"class="decide""#).unwrap();
    assert!(bar.contains(&second.page()) && !bar.contains("<button"));

    let wider = [("decision", "approve"), ("digest", &first.digest), ("extent", "standing")];
    assert_eq!(owner.post(&first.page(), &wider).await.status, 409);
    second.post(&owner, "deny").await;
    let with_more = [("decision", "deny"), ("digest", &second.digest), ("message", "Archive it")];
    assert_eq!(owner.post(&second.page(), &with_more).await.status, 409);
}

#[tokio::test]
async fn an_hour_makes_a_standing_approval_and_always_makes_a_grant_for_an_owner_alone() {
    let fixture = ApprovalFixture::new().await;
    let (owner, ada) = (fixture.owner().await, fixture.person("ada --role approver").await);
    let first = fixture.held("a").await;
    assert_omits(&ada.page(&first.page()).await, "Always");
    let hour = [
        ("decision", "approve"),
        ("digest", &first.digest),
        ("extent", "standing"),
        ("calls", "5"),
        ("same_path", "on"),
    ];
    assert_mentions(&ada.submit(&first.page(), &hour).await, "5 calls left");
    assert_mentions(&ada.page(QUEUE).await, "with the same <code>path</code>");
    assert_omits(&ada.submit(&first.page(), &[("undo", "approval")]).await, "calls left");

    let second = fixture.held("b").await;
    let always = [("decision", "approve"), ("digest", &second.digest), ("extent", "always")];
    assert_eq!(ada.post(&second.page(), &always).await.status, 422);
    assert_mentions(&owner.page(&second.page()).await, "This makes a grant");
    assert_mentions(&owner.submit(&second.page(), &always).await, "A grant was made");
    fixture.delete("anything").await.assert_allowed();
}

#[tokio::test]
async fn a_request_shows_recent_denials_of_its_tool_and_a_denial_can_be_taken_back() {
    let fixture = ApprovalFixture::new().await;
    let (owner, denied) = (fixture.owner().await, fixture.held("a").await);
    let denial = [("decision", "deny"), ("digest", &denied.digest), ("message", "Not the logs")];
    owner.submit(&denied.page(), &denial).await;
    assert_mentions(&owner.page(&fixture.held("./a").await.page()).await, "Not the logs");

    assert_mentions(&owner.submit(&denied.page(), &[("undo", "denial")]).await, "taken back");
    fixture.held("a").await;
}

#[tokio::test]
async fn a_page_warns_of_a_call_that_would_fail_cannot_run_or_did_fail() {
    let fixture = ApprovalFixture::new().await;
    let (owner, timid) = (fixture.owner().await, fixture.caller("timid --trust 10").await);
    fixture.install.brain().write("plan.md", "Pay 10");
    let edit = json!({"path": "plan.md", "old": "20", "new": "30"});
    let unfit = HeldCall::of(&timid.call("brain_edit", edit).await);
    assert_mentions(&owner.page(&unfit.page()).await, "It would fail now");

    fixture.install.succeeds("connection grant timid brain_edit --deny").await;
    let page = owner.page(&unfit.page()).await;
    assert!(page.contains("can no longer run") && !page.contains(r#"value="approve""#));
    assert_eq!(unfit.post(&owner, "approve").await.status, 409);

    fixture.upstream.answer("delete", Answer::Result(r#"{"content":[],"isError":true}"#.into()));
    let failing = fixture.approved("a").await;
    fixture.delete("a").await;
    assert_mentions(&owner.page(&failing.page()).await, "Approved, but it failed");
}

#[tokio::test]
async fn line_breaks_emoji_moves_and_captures_show_as_a_person_would_expect() {
    let fixture = ApprovalFixture::new().await;
    let (owner, timid) = (fixture.owner().await, fixture.caller("timid --trust 10").await);
    fixture.install.brain().write("plan.md", "We ❤\u{fe0f} slate\r\nPay 10\r\nSoon\r\n");
    let page_of = async |tool, arguments| {
        owner.page(&HeldCall::of(&timid.call(tool, arguments).await).page()).await
    };

    let edit = page_of("brain_edit", json!({"path": "plan.md", "old": "10", "new": "90"})).await;
    assert!(edit.contains("We ❤\u{fe0f} slate\n") && !edit.contains("\\u{"), "{edit}");
    let moved = page_of("brain_move", json!({"path": "plan.md", "to": "Old/plan.md"})).await;
    assert!(
        moved.contains("<code>plan.md</code> to <code>Old/plan.md</code>")
            && !moved.contains("slate")
    );
    assert_mentions(
        &page_of("capture", json!({"content": "Idea"})).await,
        "<code>a new note in inbox</code>",
    );

    let workflow = Workflow::start(&fixture.agent, "First\nthen").await;
    let proposed = workflow.propose("files_delete", "a", "CONSEQUENTIAL").await;
    assert_mentions(&owner.page(&HeldCall::in_json(proposed.result()).page()).await, "First\nthen");
}

#[tokio::test]
async fn a_decision_after_the_sign_in_ended_is_said_to_be_undone() {
    let fixture = ApprovalFixture::new().await;
    let (owner, request) = (fixture.owner().await, fixture.held("a").await);
    owner.post("/console/sign-out", &[]).await;

    let sign_in = request.post(&owner, "approve").await.header("location").to_owned();
    assert_mentions(&owner.page(&sign_in).await, "what you sent was not done");
    let back =
        owner.post(&sign_in, &[("name", "olga"), ("password", crate::harness::PASSWORD)]).await;
    let page = Person::given(&fixture.server, &back).await.page(back.header("location")).await;
    assert!(page.contains("what you sent was not done") && page.contains(&request.digest));
}

#[tokio::test]
async fn an_hour_keeps_every_argument_but_content_the_same_unless_its_human_frees_it() {
    let fixture = ApprovalFixture::new().await;
    let arguments = json!({"command": "ls", "id": "1", "content": "text"});
    let request = HeldCall::of(&fixture.agent.call("files_delete", arguments).await);
    let page = fixture.owner().await.page(&request.page()).await;
    for (name, is_kept) in [("command", true), ("id", true), ("path", true), ("content", false)] {
        assert_eq!(page.contains(&format!(r#"name="same_{name}" checked"#)), is_kept, "{name}");
    }
}
