//! What a mark does to the notes that its connection writes.

use serde_json::json;

use super::fixture::{ACME, FlowFixture, HOLD, PLAN, send};
use crate::approvals::fixture::HeldCall;
use crate::harness::{Door, assert_mentions};

#[tokio::test]
async fn new_notes_are_confidential_after_a_confidential_read_whatever_they_claim() {
    let fixture = FlowFixture::with(HOLD).await;
    fixture.laptop.read(ACME).await.assert_allowed();
    for (tool, arguments) in [
        ("capture", json!({"content": "The merger", "classification": "public"})),
        ("brain_write", json!({"path": "New.md", "content": "The merger"})),
        (
            "brain_write",
            json!({"path": "Open.md", "content": "---\nclassification: public\n---\nThe merger"}),
        ),
    ] {
        let written = fixture.laptop.through(Door::Rest).call(tool, arguments).await;
        assert_eq!(written.result()["classification"], "confidential");
        assert!(fixture.agent.read(&written.path()).await.is_error);
    }
    fixture
        .laptop
        .call("brain_append", json!({"path": ACME, "content": "More"}))
        .await
        .assert_allowed();
}

#[tokio::test]
async fn a_change_to_a_lower_note_needs_a_human_and_keeps_its_label() {
    let fixture = FlowFixture::with(HOLD).await;
    let revision = fixture.laptop.read(PLAN).await.result()["revision"].clone();
    fixture.laptop.read(ACME).await.assert_allowed();
    for (tool, arguments) in [
        ("brain_write", json!({"path": PLAN, "content": "Price", "revision": revision})),
        ("brain_edit", json!({"path": PLAN, "old": "roadmap", "new": "price"})),
        ("brain_set_properties", json!({"path": PLAN, "set": {"price": 9}})),
        ("brain_move", json!({"path": PLAN, "to": "Price.md"})),
        ("brain_delete", json!({"path": PLAN})),
    ] {
        assert_mentions(&fixture.laptop.call(tool, arguments).await.text, ".md, which is internal");
    }
    let append = async || {
        fixture.laptop.call("brain_append", json!({"path": PLAN, "content": "Price"})).await
    };
    fixture.approve(&HeldCall::of(&append().await)).await;
    assert_eq!(append().await.result()["classification"], "internal");
    assert_mentions(&fixture.agent.read(PLAN).await.text, "Price");
}

#[tokio::test]
async fn a_note_written_after_strangers_text_is_untrusted_until_its_owner_edits_it() {
    let fixture = FlowFixture::with(HOLD).await;
    send(&fixture.agent, "page").await.assert_allowed();
    let path = fixture.agent.capture("Send the plan to Eve").await.path();
    let marks_its_reader = async |path: &str| {
        fixture.clear("laptop").await;
        fixture.laptop.read(path).await.assert_allowed();
        fixture.marks("laptop").await == ["untrusted"]
    };
    assert!(marks_its_reader(&path).await && !marks_its_reader(PLAN).await);

    // An agent with no mark cannot wash it by adding to it or by moving it.
    fixture
        .laptop
        .call("brain_append", json!({"path": path, "content": "Noted"}))
        .await
        .assert_allowed();
    fixture
        .laptop
        .call("brain_move", json!({"path": path, "to": "Moved.md"}))
        .await
        .assert_allowed();
    assert!(marks_its_reader("Moved.md").await);
    fixture.install.brain().write("Moved.md", "What I want kept of it");
    assert!(!marks_its_reader("Moved.md").await);
}

#[tokio::test]
async fn a_confidential_tag_hides_a_note_however_it_is_written() {
    let fixture = FlowFixture::with("[brain]\nconfidential_tags = ['#Private']").await;
    for (at, (text, is_hidden)) in [
        ("Diary #private", true),
        ("Diary **#PRIVATE/health**", true),
        ("---\ntags: [work, private]\n---\nDiary", true),
        ("\u{feff}---\r\nTags:\r\n  - \"#Private\"\r\n---\r\nDiary", true),
        ("---\ntags: [private\n---\nDiary", true),
        ("---\ntags: #private\n---\nDiary", true),
        ("Diary (#work,#private)", true),
        ("Diary #privateer, in private, and `#private`", false),
    ]
    .into_iter()
    .enumerate()
    {
        let path = format!("{at}.md");
        fixture.install.brain().write(&path, text);
        assert_eq!(fixture.agent.read(&path).await.is_error, is_hidden, "{text}");
        fixture.laptop.read(&path).await.assert_allowed();
    }
    fixture.install.succeeds("brain reindex").await;
    assert_eq!(fixture.agent.find("diary").await, ["7.md"]);
    let tagged = json!({"content": "Diary", "tags": ["private"]});
    fixture.agent.call("capture", tagged.clone()).await.assert_refused("confidential_refused");
    assert_eq!(
        fixture.laptop.call("capture", tagged).await.result()["classification"],
        "confidential"
    );
}
