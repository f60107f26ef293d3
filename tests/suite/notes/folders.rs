use super::*;

const NOTES: [(&str, &str); 4] = [
    ("Diary/Day.md", "Heron [[Plan]]"),
    ("Work/Drafts/Plan.md", "Heron [[Day]]"),
    ("Work/Rules.md", "Heron [[Plan]]"),
    ("Workshop/Saw.md", "Heron"),
];

#[tokio::test]
async fn a_connection_sees_nothing_outside_its_read_folders() {
    let Vault { hosted, install, .. } = &Vault::of(&NOTES).await;
    install.succeeds("connection set hosted --read-folders work/").await;

    assert_eq!(listed(hosted, json!({})).await, ["Work/Drafts/Plan.md", "Work/Rules.md"]);
    assert_eq!(hosted.find("heron").await.len(), 2);
    assert_eq!(
        hosted.call("brain_links", json!({"path": "Work/Drafts/Plan.md"})).await.result(),
        &json!({"links": [{"target": "Day"}], "backlinks": [{"path": "Work/Rules.md", "title": "Rules"}]})
    );
    for tool in ["brain_read", "brain_links", "brain_history", "brain_delete"] {
        for path in ["Diary/Day.md", "Diary/Missing.md"] {
            hosted.call(tool, json!({"path": path})).await.assert_refused("not_granted");
        }
    }
    hosted.capture("Text").await.assert_refused("not_granted");

    install.succeeds("connection set hosted --read-folders=").await;
    assert_eq!(listed(hosted, json!({})).await.len(), NOTES.len());
}

#[tokio::test]
async fn a_connection_changes_nothing_outside_its_write_folders() {
    let Vault { hosted, install, files, .. } = &Vault::of(&NOTES).await;
    install.succeeds("connection set hosted --write-folders Work/Drafts,Diary").await;
    let (plan, rules) = ("Work/Drafts/Plan.md", "Work/Rules.md");

    for (tool, arguments) in [
        ("capture", json!({"content": "x"})),
        ("brain_write", json!({"path": "Work/New.md", "content": "x"})),
        ("brain_append", json!({"path": rules, "content": "x"})),
        ("brain_edit", json!({"path": rules, "old": "Heron", "new": "x"})),
        ("brain_set_properties", json!({"path": rules, "set": {"a": 1}})),
        ("brain_move", json!({"path": rules, "to": "Diary/Rules.md"})),
        ("brain_move", json!({"path": plan, "to": "Work/Plan.md"})),
        ("brain_delete", json!({"path": rules})),
        ("brain_restore", json!({"path": rules, "revision": revision(hosted, rules).await})),
    ] {
        hosted.call(tool, arguments).await.assert_refused("not_granted");
    }
    assert_eq!(files.notes(), NOTES.map(|(path, _)| path));

    hosted.call("brain_move", json!({"path": plan, "to": "Diary/Idea.md"})).await.assert_allowed();
    assert_eq!(files.read("Diary/Day.md"), "Heron [[Idea]]");
    assert_eq!(files.read(rules), "Heron [[Plan]]");
}

#[tokio::test]
async fn where_a_connection_writes_but_does_not_read_it_can_only_add_notes() {
    let Vault { hosted, install, .. } = &Vault::of(&[]).await;
    install.succeeds("connection set hosted --read-folders Work --write-folders inbox").await;
    let capture = json!({"content": "Heron", "idempotency_key": "k"});

    let path = hosted.call("capture", capture.clone()).await.path();
    assert_eq!(hosted.call("capture", capture).await.path(), path);
    let written = hosted.call("brain_write", json!({"path": "inbox/a.md", "content": "x"})).await;
    let old = json!({"path": "inbox/a.md", "revision": written.result()["revision"]});

    assert!(hosted.find("heron").await.is_empty());
    hosted.read(&path).await.assert_refused("not_granted");
    let probe = json!({"path": path, "old": "Heron", "new": "x"});
    hosted.call("brain_edit", probe).await.assert_refused("not_granted");
    assert_failed(&hosted.call("brain_restore", old).await, "no such revision");
}
