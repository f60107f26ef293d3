use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_repeat_of_any_write_gives_the_first_result_and_changes_nothing() {
    let Vault { hosted, files, .. } = &Vault::of(&[("a.md", "One")]).await;
    let first = revision(hosted, "a.md").await;
    let snapshot = || Vec::from_iter(files.notes().into_iter().map(|at| (files.read(&at), at)));
    for (tool, mut arguments) in [
        ("capture", json!({"content": "Text"})),
        ("brain_write", json!({"path": "a.md", "content": "Two", "revision": first})),
        ("brain_append", json!({"path": "a.md", "content": "Three"})),
        ("brain_edit", json!({"path": "a.md", "old": "Two", "new": "Two Two"})),
        ("brain_set_properties", json!({"path": "a.md", "set": {"done": true}})),
        ("brain_move", json!({"path": "a.md", "to": "b.md"})),
        ("brain_delete", json!({"path": "b.md"})),
        ("brain_restore", json!({"path": "b.md", "revision": first})),
    ] {
        arguments["idempotency_key"] = tool.into();
        let (done, notes) = (hosted.call(tool, arguments.clone()).await, snapshot());
        assert_eq!(hosted.call(tool, arguments).await.result(), done.result());
        assert_eq!(snapshot(), notes, "{tool}");
    }
}

#[tokio::test]
async fn a_key_belongs_to_one_call_of_one_connection_once_that_has_succeeded() {
    let Vault { hosted, sovereign, files, .. } = &Vault::of(&[]).await;
    let append = async |agent: &Agent, content: &str| {
        let arguments = json!({"path": "a.md", "content": content, "idempotency_key": "k"});
        agent.call("brain_append", arguments).await
    };
    assert_failed(&append(hosted, "Early").await, "no note");
    files.write("a.md", "");
    append(hosted, "One").await.assert_allowed();
    append(hosted, "Other").await.assert_refused("invalid_arguments");
    append(sovereign, "One").await.assert_allowed();
    assert_eq!(files.read("a.md"), "One\nOne");
}

#[tokio::test]
async fn repeats_that_race_across_two_replicas_land_once() {
    let Vault { server, install, files, .. } = &Vault::of(&[]).await;
    let (replica, key) = (install.serve().await, install.key("chat").await);
    let agents = [server.agent(&key), replica.agent(&key)];
    let capture = json!({"content": "Text", "idempotency_key": "k"});

    let repeats = agents.iter().cycle().take(10).map(|one| one.call("capture", capture.clone()));
    for reply in join_all(repeats).await {
        assert_eq!(files.notes(), [reply.path()]);
    }
}
