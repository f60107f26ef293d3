//! The owner sees what an agent changed, undoes it, and purges what is kept.

use serde_json::json;

use super::{SECRET, Vault, assert_failed};
use crate::harness::{Person, assert_mentions, captured, form_fields};

const NOTES: [(&str, &str); 5] = [
    ("Plan.md", "\u{feff}one\r\n[[Old]]\r\n"),
    ("Old.md", "moved"),
    ("Gone.md", "deleted"),
    ("Shared.md", "ours"),
    ("Map.canvas", r#"{"nodes":[{"file":"Old.md"}]}"#),
];

async fn after_a_bad_hour() -> Vault {
    let vault = Vault::of(&NOTES).await;
    for (tool, arguments) in [
        ("brain_edit", json!({"path": "Plan.md", "old": "one", "new": "<b>two</b>\0"})),
        ("brain_move", json!({"path": "Old.md", "to": "Then.md"})),
        ("brain_move", json!({"path": "Then.md", "to": "New.md"})),
        ("brain_delete", json!({"path": "Gone.md"})),
        ("brain_append", json!({"path": "Shared.md", "content": "agent"})),
        ("capture", json!({"content": "junk"})),
    ] {
        vault.hosted.call(tool, arguments).await.result();
    }
    vault.files.write("Shared.md", "ours\nagent\nowner");
    vault
}

#[track_caller]
fn assert_undone(vault: &Vault) {
    assert_eq!(vault.files.notes(), ["Gone.md", "Old.md", "Plan.md", "Shared.md"]);
    for (path, text) in NOTES {
        assert_eq!(
            vault.files.read(path),
            if path == "Shared.md" { "ours\nagent\nowner" } else { text }
        );
    }
}

#[tokio::test]
async fn an_undo_shows_its_changes_spares_those_of_others_is_recorded_and_can_be_undone() {
    let vault = after_a_bad_hour().await;
    let (install, changed) = (&vault.install, vault.files.notes());
    let shown = install.run("brain undo --connection hosted --since 1h").await;
    assert_mentions(&shown.stderr, "add --yes");
    for line in
        ["move Old.md to New.md", "deleted Gone.md", "-deleted", "left Shared.md, as someone else"]
    {
        assert_mentions(&shown.stdout, line);
    }
    for nothing in ["sovereign --since 1h", "hosted --since 2999-01-01"] {
        assert_mentions(
            &install.run(&format!("brain undo --yes --connection {nothing}")).await.stderr,
            "nothing to undo",
        );
    }
    assert_eq!(vault.files.notes(), changed);

    let undone = install.run("brain undo --connection hosted --since 1h --yes").await;
    assert_undone(&vault);
    assert_eq!(vault.hosted.find("deleted").await, ["Gone.md"]);
    let entry =
        install.ledger().await.into_iter().find(|it| it["event"] == "notes.undone").unwrap();
    assert_eq!((&entry["by"], entry["notes"].as_array().unwrap().len()), (&json!("cli"), 6));

    install
        .succeeds(&format!("{} --yes", captured(&undone.stderr, "doorward (brain undo --id .*)")))
        .await;
    assert_eq!(vault.files.notes(), changed);
    assert_eq!(vault.files.read("Plan.md"), "\u{feff}<b>two</b>\0\r\n[[New]]\r\n");

    // Its old text would be back in the open.
    vault.files.write("New.md", SECRET);
    assert_mentions(
        &install.succeeds("brain undo --connection hosted --since 1h --yes").await,
        "left New.md",
    );
    assert_eq!(vault.files.notes(), ["Gone.md", "New.md", "Plan.md", "Shared.md"]);
}

#[tokio::test]
async fn the_console_undoes_what_it_showed_once_and_only_for_an_owner() {
    let vault = after_a_bad_hour().await;
    vault.install.user("ada --role owner");
    vault.install.user("bo --role approver");
    let ada = Person::sign_in(&vault.server, "ada").await;
    let connections = vault.install.list("connection list").await;
    let id =
        connections.as_array().unwrap().iter().find(|it| it["name"] == "hosted").unwrap()["id"]
            .as_str()
            .unwrap();
    let path = format!("/console/connections/{id}/changes");
    assert_mentions(&ada.page(&format!("/console/connections/{id}")).await, &path);
    let page = ada.page(&path).await;
    for shown in
        ["<code>Old.md</code> to <code>New.md</code>", "&lt;b&gt;two", "leaves 1 file", "junk"]
    {
        assert_mentions(&page.replace("&#60;", "&lt;").replace("&#62;", "&gt;"), shown);
    }
    let form = Vec::from_iter(
        form_fields(&page, "through").into_iter().filter(|(name, _)| name != "form_token"),
    );
    let bo = Person::sign_in(&vault.server, "bo").await;
    assert_eq!(
        (bo.get(&path).await.status, bo.post_form(&path, &form, &[]).await.status),
        (403, 403)
    );
    assert_eq!(ada.get(&format!("{path}?since=soon")).await.status, 422);

    let later = vault.hosted.capture("After the page was shown").await.path();
    let (first, second) = tokio::join!(
        ada.post_form(&path, &form, &[]).into_future(),
        ada.post_form(&path, &form, &[]).into_future()
    );
    let mut places = [first, second].map(|it| it.header("location").to_owned());
    places.sort_by_key(|place| place.contains("undo="));
    std::fs::remove_file(vault.files.path(&later)).unwrap();
    assert_undone(&vault);
    assert_mentions(&ada.page(&places[0]).await, "nothing left to undo");
    let undone = ada.page(&places[1]).await;
    assert_mentions(&undone, "Take back this undo");
    assert_mentions(&captured(&undone, "(?s)not put back:(.*?)</p>"), "Shared.md");
}

#[tokio::test]
async fn a_purge_erases_a_deleted_note_wherever_it_has_been() {
    let vault = Vault::of(&[("Old.md", "Quokka Alpha"), ("Kept.md", "text")]).await;
    let (agent, install) = (&vault.hosted, &vault.install);
    agent
        .call("brain_edit", json!({"path": "Old.md", "old": "Quokka Alpha", "new": "Quokka Beta"}))
        .await
        .result();
    agent.call("brain_move", json!({"path": "Old.md", "to": "New.md"})).await.result();
    assert_mentions(&install.fails("brain purge New.md --yes").await, "delete it first");
    let deleted = agent.call("brain_delete", json!({"path": "New.md"})).await;
    assert_mentions(&install.fails("brain purge New.md").await, "add --yes");

    install.succeeds("brain purge new.md --yes").await;
    assert_failed(
        &agent
            .call(
                "brain_restore",
                json!({"path": "New.md", "revision": deleted.result()["revision"]}),
            )
            .await,
        "no such revision",
    );
    for table in ["note_revisions", "note_changes", "note_histories"] {
        assert_eq!(
            install.database.texts(&format!("SELECT tenant FROM {table}")).await,
            [""; 0],
            "{table}"
        );
    }
    crate::harness::eventually("no file holds it", async || {
        install.files.files_holding("Quokka").is_empty()
    })
    .await;
    assert!(install.ledger().await.iter().any(|entry| entry["event"] == "notes.purged"));
    assert_mentions(&install.fails("brain purge New.md --yes").await, "nothing is kept");
}
