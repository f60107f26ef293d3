//! The questions that an auditor asks of the Ledger page.

use serde_json::{Value, json};

use super::assert_omits;
use crate::{
    approvals::fixture::{ApprovalFixture, HeldCall},
    harness::{Person, assert_mentions, eventually},
};

/// What the page's filter finds, oldest first.
async fn exported(auditor: &Person, query: &str) -> Vec<Value> {
    let export = auditor.page(&format!("/console/ledger/export?{query}")).await;
    export.lines().rev().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn tools(found: &[Value]) -> Vec<&str> {
    found.iter().map(|it| it["entry"]["tool"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_note_is_named_and_followed_through_its_moves_and_the_ledger_holds_no_path() {
    let fixture = ApprovalFixture::new().await;
    let (auditor, mover) =
        (fixture.person("aud --role auditor").await, fixture.caller("mover --trust 100").await);
    let read =
        async |path| fixture.agent.call("brain_read", json!({"path": path})).await.assert_allowed();
    for note in ["Quokka.md", "Other.md"] {
        fixture.install.brain().write(note, "Text");
        read(note).await;
    }
    mover
        .call("brain_move", json!({"path": "Quokka.md", "to": "Done/Wombat.md"}))
        .await
        .assert_allowed();
    for _ in 0..70 {
        read("Other.md").await;
    }
    read("Done/Wombat.md").await;
    let size = fixture.install.ledger().await.len();
    let indexed = format!("SELECT tenant FROM cursors WHERE follower = 'terms' AND next >= {size}");
    eventually("the ledger is indexed", async || {
        !fixture.install.database.texts(&indexed).await.is_empty()
    })
    .await;

    for note in ["wombat", "Quokka.md", "Done/Wombat.md"] {
        let found = exported(&auditor, &format!("note={note}")).await;
        assert_eq!(tools(&found), ["brain_read", "brain_move", "brain_read"], "{note}");
        assert_eq!(
            [&found[0]["notes"], &found[0]["who"]],
            [&json!(["Quokka.md"]), &json!("key:chat")]
        );
    }
    assert_eq!(tools(&exported(&auditor, "note=wombat&who=mover").await), ["brain_move"]);
    assert_eq!(exported(&auditor, "note=Other").await.len(), 71);
    assert_eq!(tools(&exported(&auditor, "who=mover&topic=allowed").await), ["brain_move"]);
    assert_eq!(exported(&auditor, "note=wombat&since=1h").await.len(), 3);
    for none in ["note=wombat&until=2020-01-01", "note=wombat&since=2999-01-01", "note=numbat"] {
        assert_eq!(exported(&auditor, none).await, [Value::Null; 0], "{none}");
    }
    assert_mentions(
        &auditor.page("/console/ledger?note=wombat").await,
        "<span>Done/Wombat.md</span>",
    );
    assert_mentions(&auditor.page("/console/ledger?note=numbat").await, "knows no note");
    assert_eq!(auditor.get("/console/ledger?since=2021-01-02&until=2021-01-01").await.status, 422);
    assert_omits(&fixture.install.succeeds("ledger export").await, "Wombat");
}

#[tokio::test]
async fn it_says_who_approved_what_on_which_note_and_what_a_change_changed() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    fixture.install.brain().write("Plan.md", "Text");
    fixture
        .approve(&HeldCall::of(
            &fixture.agent.call("brain_delete", json!({"path": "Plan.md"})).await,
        ))
        .await;
    let decided = exported(&auditor, "note=Plan&topic=decision").await;
    assert_eq!(
        [&decided[0]["by"], &decided[0]["notes"]],
        [&json!("operator"), &json!(["Plan.md"])]
    );

    for change in ["set chat --trust 70 --read-folders Quokka", "grant chat files_* --deny"] {
        fixture.install.succeeds(&format!("connection {change}")).await;
    }
    let page = auditor.page("/console/ledger").await;
    for said in ["trust from 55 to 70", "other read folders", "files_*: denied", "role auditor"] {
        assert_mentions(&page, said);
    }
    assert_omits(&fixture.install.succeeds("ledger export").await, "Quokka");
    let rows = Vec::from_iter(page.split(r#"<a class="title cover""#).skip(1));
    assert!(rows.len() > 5);
    for row in rows {
        auditor.page(row.strip_prefix(r#" href=""#).unwrap().split('"').next().unwrap()).await;
    }
}

#[tokio::test]
async fn a_call_to_a_confidential_upstream_counts_as_confidential() {
    let fixture =
        ApprovalFixture::with("[[tools]]\nmatch = 'files_read'\nclassification = 'confidential'")
            .await;
    let local = fixture.caller("local --zone sovereign").await;
    local.call("files_read", json!({})).await.assert_allowed();
    local.capture("Milk").await.path();
    let auditor = fixture.person("aud --role auditor").await;
    assert_eq!(tools(&exported(&auditor, "topic=confidential").await), ["files_read"]);
    assert_mentions(
        &fixture.install.succeeds("ledger export --classification confidential").await,
        "files_read",
    );
}
