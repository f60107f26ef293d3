use futures_util::future::join_all;

use super::*;

const SAVED_ON_WINDOWS: &str = "\u{feff}--- \r\n# by hand\r\nstatus:   'open'  # why\r\ntags: [a]\r\n\
    ---\r\n# Plan\r\n<!-- keep -->  \r\n\r\n## Log\r\n- one\r\n\r\n## Later\r\n%% aside %%";

#[tokio::test]
async fn a_note_is_replaced_only_given_its_current_revision() {
    let Vault { hosted, files, .. } = &Vault::of(&[]).await;
    let write = async |path: &str, content: &str, revision: &Value| {
        let arguments = json!({"path": path, "content": content, "revision": revision});
        hosted.call("brain_write", arguments).await
    };
    let first = write("New/Plan.md", "One", &Value::Null).await.result()["revision"].clone();
    assert_eq!(revision(hosted, "New/Plan.md").await, first);
    for spelling in ["New/Plan.md", "new/PLAN.md"] {
        assert_failed(&write(spelling, "Lost", &Value::Null).await, "pass its `revision`");
    }

    write("New/Plan.md", "Two", &first).await.assert_allowed();
    assert_failed(&write("New/Plan.md", "Lost", &first).await, "read it again");
    let edit = json!({"path": "New/Plan.md", "old": "Two", "new": "Lost", "revision": first});
    assert_failed(&hosted.call("brain_edit", edit).await, "read it again");
    assert_eq!(files.notes(), ["New/Plan.md"]);
    assert_eq!(files.read("New/Plan.md"), "Two");
}

#[tokio::test]
async fn a_change_keeps_every_byte_that_it_does_not_touch() {
    let Vault { hosted, files, .. } = &Vault::of(&[]).await;
    for (tool, mut arguments, old, new) in [
        ("brain_append", json!({"content": "a\nb"}), "aside %%", "aside %%\r\na\r\nb"),
        ("brain_append", json!({"content": "- 2", "section": "log"}), "one", "one\r\n- 2"),
        ("brain_edit", json!({"old": "Log\n- one", "new": "Log\n- 1"}), "one", "1"),
        ("brain_set_properties", json!({"set": {"tags": ["b"]}}), " [a]", "\r\n  - b"),
        ("brain_set_properties", json!({"set": {"done": true}}), "[a]", "[a]\r\ndone: true"),
        ("brain_set_properties", json!({"unset": ["Tags"]}), "tags: [a]\r\n", ""),
    ] {
        files.write("Plan.md", SAVED_ON_WINDOWS);
        arguments["path"] = "Plan.md".into();
        let reply = hosted.call(tool, arguments.clone()).await;
        assert_eq!(reply.result()["revision"], revision(hosted, "Plan.md").await);
        assert_eq!(files.read("Plan.md"), SAVED_ON_WINDOWS.replace(old, new), "{arguments}");
    }
}

#[tokio::test]
async fn a_write_that_does_not_fit_says_what_to_do_and_changes_nothing() {
    let notes = [("Broken.md", "---\na: [\n---\n"), ("Plan.md", "one one")];
    let Vault { hosted, files, .. } = &Vault::of(&notes).await;
    let path = "Plan.md";
    for (tool, arguments, advice) in [
        ("brain_edit", json!({"path": path, "old": "one", "new": ""}), "single one out"),
        ("brain_edit", json!({"path": path, "old": "two", "new": ""}), "copy the passage"),
        ("brain_append", json!({"path": path, "content": "x", "section": "A"}), "no headings"),
        ("brain_append", json!({"path": "Gone.md", "content": "x"}), "brain_query"),
        ("brain_move", json!({"path": path, "to": "broken.md"}), "choose another"),
        ("brain_set_properties", json!({"path": "Broken.md", "set": {"b": 1}}), "use brain_edit"),
    ] {
        assert_failed(&hosted.call(tool, arguments).await, advice);
    }
    for (tool, arguments) in [
        ("brain_append", json!({"path": path, "content": "x".repeat(4096)})),
        ("brain_write", json!({"path": "../Plan.md", "content": "x"})),
        ("brain_write", json!({"path": "Plan.md/a.md", "content": "x"})),
        ("brain_write", json!({"path": "a.md", "content": "x", "clasification": "public"})),
        ("brain_move", json!({"path": path, "to": ".obsidian/Plan.md"})),
        ("brain_set_properties", json!({"path": path})),
    ] {
        hosted.call(tool, arguments).await.assert_refused("invalid_arguments");
    }
    assert_eq!(files.notes(), notes.map(|(path, _)| path));
    assert!(notes.iter().all(|(path, text)| files.read(path) == *text));
}

#[tokio::test]
async fn a_note_that_cannot_be_read_stops_no_other_and_no_write_damages_it() {
    let Vault { sovereign, files, .. } = &Vault::of(&[]).await;
    let unreadable = [("Large.md", vec![b'x'; 4097]), ("Latin.md", b"caf\xe9 x".to_vec())];
    unreadable.iter().for_each(|(path, bytes)| files.write(path, bytes));
    files.write("Rough.md", "---\ntitle: [\n---\nHeron");
    assert_eq!(sovereign.await_found("heron").await, ["Rough.md"]);

    for (path, bytes) in unreadable {
        for (tool, mut arguments) in [
            ("brain_write", json!({"content": "x"})),
            ("brain_write", json!({"content": "x", "revision": "0".repeat(64)})),
            ("brain_append", json!({"content": "x"})),
            ("brain_edit", json!({"old": " x", "new": "y"})),
            ("brain_set_properties", json!({"set": {"a": 1}})),
            ("brain_move", json!({"to": "Moved.md"})),
            ("brain_delete", json!({})),
        ] {
            arguments["path"] = path.into();
            assert!(sovereign.call(tool, arguments).await.is_error, "{tool} on {path}");
        }
        assert_failed(&sovereign.read(path).await, "its owner must");
        assert_eq!(std::fs::read(files.path(path)).unwrap(), bytes);
    }
    let addition = json!({"path": "Rough.md", "content": "Egret"});
    sovereign.call("brain_append", addition).await.assert_allowed();
    assert_eq!(files.read("Rough.md"), "---\ntitle: [\n---\nHeron\nEgret");
}

#[tokio::test]
async fn thirty_concurrent_appends_all_land_on_one_replica_and_across_two() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let servers = [install.serve().await, install.serve().await];
    let agents = servers.each_ref().map(|server| server.agent(&key));
    let lines: Vec<_> = (10..40).map(|number| format!("- {number}")).collect();

    for replicas in [1, 2] {
        let path = format!("Log {replicas}.md");
        install.brain().write(&path, "");
        let appends = lines.iter().zip(agents[..replicas].iter().cycle());
        let appends = appends.map(|(line, agent)| {
            agent.call("brain_append", json!({"path": path, "content": line}))
        });
        join_all(appends).await.iter().for_each(Reply::assert_allowed);

        let mut landed: Vec<_> = install.brain().read(&path).lines().map(str::to_owned).collect();
        landed.sort();
        assert_eq!(landed, lines);
        let history = agents[0].call("brain_history", json!({"path": path})).await;
        assert_eq!(each(&history.result()["revisions"], "revision").len(), 31);
    }
}

#[tokio::test]
async fn explain_shows_a_change_without_making_it() {
    let Vault { install, files, .. } = &Vault::of(&[("Plan.md", "one\n")]).await;
    let edit = r#"explain hosted brain_edit {"path":"Plan.md","old":"one","new":"two"}"#;
    assert_mentions(&install.succeeds(edit).await, "-one\n+two\n");
    assert_eq!(files.read("Plan.md"), "one\n");
}

#[tokio::test]
async fn a_property_that_is_set_keeps_the_comment_on_its_line() {
    let note = "---\r\na: 1   # why # so\r\nb: 'x #y' # quoted\r\nc: \"x #y\"\r\nd: # list\r\n- x\r\n---\r\n";
    let Vault { hosted, files, .. } = &Vault::of(&[("a.md", note)]).await;
    let set = json!({"path": "a.md", "set": {"a": 2, "b": 2, "c": 2, "d": ["z"]}});
    hosted.call("brain_set_properties", set).await.assert_allowed();
    assert_eq!(
        files.read("a.md"),
        "---\r\na: 2   # why # so\r\nb: 2 # quoted\r\nc: 2\r\nd: # list\r\n  - z\r\n---\r\n"
    );
}

#[tokio::test]
async fn a_path_finds_its_note_in_either_unicode_form_unless_that_is_hidden() {
    let (saved, sent) = ("E\u{301}te\u{301}/Cafe\u{301}.md", "\u{c9}t\u{e9}/Caf\u{e9}.md");
    let notes = [(saved, "One"), ("Zo\u{eb}.md", SECRET)];
    let Vault { hosted, sovereign, files, .. } = &Vault::of(&notes).await;

    assert_eq!(hosted.read(sent).await.path(), saved);
    let appended = hosted.call("brain_append", json!({"path": sent, "content": "Two"})).await;
    assert_eq!(hosted.call("brain_delete", json!({"path": sent})).await.path(), saved);
    let last = json!({"path": sent, "revision": appended.result()["revision"]});
    assert_eq!(hosted.call("brain_restore", last).await.path(), saved);
    assert_eq!(files.read(saved), "One\nTwo");

    assert_eq!(sovereign.read("Zoe\u{308}.md").await.path(), "Zo\u{eb}.md");
    assert_failed(&hosted.read("Zoe\u{308}.md").await, "no note");
}
