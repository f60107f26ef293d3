use super::*;

async fn history(agent: &Agent, path: &str, field: &str) -> Vec<String> {
    each(&agent.call("brain_history", json!({"path": path})).await.result()["revisions"], field)
}

#[tokio::test]
async fn a_replaced_revision_names_its_author_and_can_be_read_and_restored() {
    let original = "\u{feff}One\r\n\0";
    let Vault { hosted, sovereign, files, .. } = &Vault::of(&[("Plan.md", original)]).await;
    let first = revision(hosted, "Plan.md").await;
    let addition = json!({"path": "Plan.md", "content": "Two"});
    sovereign.call("brain_append", addition).await.assert_allowed();

    let old = json!({"path": "Plan.md", "revision": first});
    assert_eq!(hosted.call("brain_read", old.clone()).await.result()["content"], original);
    assert_eq!(hosted.call("brain_restore", old).await.result()["revision"], first);
    assert_eq!(files.read("Plan.md"), original);
    assert_eq!(
        history(hosted, "Plan.md", "principal").await,
        ["key:hosted", "key:sovereign", "outside"]
    );
    let unknown = json!({"path": "Plan.md", "revision": "0".repeat(64)});
    assert_failed(&hosted.call("brain_restore", unknown).await, "brain_history lists them");
}

#[tokio::test]
async fn a_deleted_note_is_gone_until_it_is_restored_even_by_another_server() {
    let Vault { hosted, files, install, .. } = &Vault::of(&[("Plan.md", "Heron")]).await;
    let deleted = hosted.call("brain_delete", json!({"path": "Plan.md"})).await;
    assert!(files.notes().is_empty() && hosted.find("heron").await.is_empty());

    let replica = install.serve().await;
    let agent = replica.agent(&install.key("chat").await);
    let last = &deleted.result()["revision"];
    assert_eq!(&json!(history(&agent, "Plan.md", "revision").await), &json!([last]));
    agent
        .call("brain_restore", json!({"path": "Plan.md", "revision": last}))
        .await
        .assert_allowed();
    assert_eq!(files.read("Plan.md"), "Heron");

    let held = agent.call("brain_delete", json!({"path": "Plan.md"})).await;
    assert_eq!(held.verdict, "approval_required");
    assert_eq!(files.notes(), ["Plan.md"]);
}

#[tokio::test]
async fn history_moves_with_its_note() {
    let Vault { hosted, .. } = &Vault::of(&[("Old.md", "One")]).await;
    let first = revision(hosted, "Old.md").await;
    hosted.call("brain_move", json!({"path": "Old.md", "to": "New.md"})).await.assert_allowed();

    let old = hosted.call("brain_read", json!({"path": "New.md", "revision": first})).await;
    assert_eq!(old.result()["content"], "One");
    assert_failed(&hosted.call("brain_history", json!({"path": "Old.md"})).await, "no note");
}

#[tokio::test]
async fn an_old_revision_counts_as_the_higher_of_then_and_now() {
    let Vault { hosted, sovereign, files, .. } = &Vault::of(&[("Plan.md", "One")]).await;
    let old = json!({"path": "Plan.md", "revision": revision(hosted, "Plan.md").await});
    let raise = json!({"path": "Plan.md", "set": {"classification": "confidential"}});
    sovereign.call("brain_set_properties", raise).await.assert_allowed();
    assert_failed(&hosted.call("brain_read", old.clone()).await, "no such revision");

    // It stays so once the note is deleted, and once a lower one takes its place.
    sovereign.call("brain_delete", json!({"path": "Plan.md"})).await.assert_allowed();
    assert_failed(&hosted.call("brain_history", json!({"path": "Plan.md"})).await, "no note");
    hosted.call("brain_write", json!({"path": "Plan.md", "content": "Two"})).await.assert_allowed();
    assert_eq!(history(hosted, "Plan.md", "principal").await, ["key:hosted"]);
    assert_failed(&hosted.call("brain_restore", old.clone()).await, "no such revision");

    sovereign.call("brain_restore", old).await.assert_allowed();
    assert_eq!(files.read("Plan.md"), "---\nclassification: confidential\n---\nOne");
}

#[tokio::test]
async fn a_note_that_the_owner_moves_out_of_sight_leaves_no_revision_in_sight() {
    let notes = [("Plan.md", "One"), ("Todo.md", "One"), ("Clients/Acme.md", "")];
    let Vault { hosted, sovereign, files, .. } = &Vault::of(&notes).await;
    let old = json!({"path": "Plan.md", "revision": revision(hosted, "Plan.md").await});
    for path in ["Plan.md", "Todo.md"] {
        hosted.call("brain_append", json!({"path": path, "content": "Two"})).await.assert_allowed();
        std::fs::rename(files.path(path), files.path(&format!("Clients/{path}"))).unwrap();
    }
    assert_failed(&hosted.call("brain_history", json!({"path": "Plan.md"})).await, "no note");
    assert_failed(&hosted.call("brain_restore", old.clone()).await, "no such revision");

    // A new note at the path neither brings them back, nor is hidden on their account.
    for (agent, path) in [(hosted, "Plan.md"), (sovereign, "Todo.md")] {
        let written = agent.call("brain_write", json!({"path": path, "content": "New"})).await;
        assert_eq!(written.result()["classification"], "internal");
        assert_eq!(history(hosted, path, "revision").await.len(), 1);
    }
    assert_failed(&hosted.call("brain_read", old.clone()).await, "no such revision");
    assert_eq!(sovereign.call("brain_read", old).await.result()["content"], "One");
}
