//! Folders that are missing, unmounted, or not the same on every replica.

use std::fs;

use crate::harness::{Install, Signal, assert_mentions, eventually};

#[tokio::test]
async fn a_tenant_whose_folder_is_missing_waits_for_it_while_the_others_work() {
    let install = Install::with("[tenants.a.brain]\npath = 'vault'").await;
    let (default, a) = (install.key("chat").await, install.key("chat --tenant a").await);
    let server = install.serve().await;
    server.agent(&default).capture("Text").await.assert_allowed();
    assert_mentions(&server.agent(&a).capture("Text").await.text, "nothing was changed");
    assert_mentions(&install.fails("check").await, "which is not a folder");

    install.files.write("vault/Plan.md", "heron");
    assert_eq!(server.agent(&a).await_found("heron").await, ["Plan.md"]);
}

#[tokio::test]
async fn the_empty_folder_that_an_unmount_leaves_is_not_taken_for_the_notes() {
    let install = Install::with("[brain]\npath = 'vault'").await;
    install.files.write("vault/Plan.md", "heron");
    let (vault, away) = (install.files.path("vault"), install.files.path("away"));
    let (key, server) = (install.key("chat").await, install.serve().await);
    server.agent(&key).await_found("heron").await;

    fs::rename(&vault, &away).unwrap();
    fs::create_dir(&vault).unwrap();
    assert!(server.agent(&key).capture("Lost").await.is_error);
    server.stop(Signal::SIGKILL).await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    assert!(agent.capture("Lost").await.is_error);
    assert_mentions(&agent.read("Plan.md").await.text, "unavailable");
    assert_mentions(&install.fails("check").await, "is not the folder that was there before");
    assert_eq!(fs::read_dir(&vault).unwrap().count(), 0);

    fs::rename(&away, &vault).unwrap();
    agent.read("Plan.md").await.assert_allowed();
    fs::rename(&vault, &away).unwrap();
    fs::create_dir(&vault).unwrap();
    install.succeeds("brain reindex").await;
    assert!(!agent.capture("A fresh start").await.is_error);
}

#[tokio::test]
async fn replicas_that_disagree_on_the_notes_say_so_and_fail_the_check_until_one_stops() {
    for (other, cause) in [
        ("path = 'other'", "are in different locations"),
        ("path = 'one'\nconfidential_folders = ['Private']", "are classified differently"),
    ] {
        let install = Install::with("[brain]\npath = 'one'").await;
        for path in ["one/Private/Plan.md", "other/Plan.md"] {
            install.files.write(path, "heron");
        }
        install.key("chat").await;
        let first = install.serve().await;
        install.configure(&format!("[brain]\n{other}"));
        let second = install.serve().await;
        let is_logged = async || [&first, &second].iter().any(|it| it.stderr().contains(cause));
        eventually("the disagreement is logged", is_logged).await;
        assert_mentions(&install.fails("check").await, cause);

        first.stop(Signal::SIGKILL).await;
        install.succeeds("check").await;
    }
}
