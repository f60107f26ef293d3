//! Losing the data folder, and getting it back.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::harness::{Database, Install, Signal, assert_mentions};

async fn origin(install: &Install) -> String {
    install.succeeds("ledger checkpoint").await.lines().next().unwrap().to_owned()
}

#[tokio::test]
async fn a_restore_brings_back_keys_notes_and_ledger_under_a_new_epoch() {
    let mut install = Install::with("[tenants.acme.brain]").await;
    let (chat, acme) = (install.key("chat").await, install.key("chat --tenant acme").await);
    let server = install.serve().await;
    let kept = server.agent(&chat).capture("Heron").await;
    let theirs = server.agent(&acme).capture("Egret").await.path();
    install.back_up("saved").await;
    let lost = server.agent(&chat).capture("Quokka").await;
    for (name, reply) in [("kept", &kept), ("lost", &lost)] {
        install
            .files
            .write(name, install.succeeds(&format!("receipt get {}", reply.receipt())).await);
    }
    install.files.write("later", install.succeeds("ledger checkpoint").await);
    let (key, first_origin) = (install.succeeds("ledger key").await, origin(&install).await);
    server.stop(Signal::SIGKILL).await;

    assert_mentions(&install.lose_data_and_restore("saved").await, "revoked");
    let verify = "ledger verify --checkpoint later";
    assert_mentions(&install.fails(verify).await, "restored from a backup");
    let server = install.serve().await;
    assert_eq!(server.agent(&chat).await_found("heron quokka").await, [kept.path()]);
    assert_mentions(&install.fails(verify).await, "restored from a backup");
    server.agent(&acme).read(&theirs).await.result();
    assert_eq!(install.succeeds("ledger key").await, key);
    for receipt in ["kept", "lost"] {
        install.succeeds(&format!("receipt verify {receipt} --key {key}")).await;
    }
    let second_origin = origin(&install).await;
    let ledger = install.ledger().await;
    let restored = ledger.iter().find(|entry| entry["event"] == "ledger.restored").unwrap();
    assert!(second_origin.ends_with(&format!("/{}", restored["epoch"])), "{second_origin}");
    server.stop(Signal::SIGKILL).await;

    install.lose_data_and_restore("saved").await;
    let third_origin = origin(&install).await;
    assert!(
        ![&first_origin, &second_origin].contains(&&third_origin) && first_origin != second_origin
    );
    install.succeeds("restore --in-place").await;
    assert_ne!(origin(&install).await, third_origin);
}

#[tokio::test]
async fn a_backup_is_private_and_neither_it_nor_a_restore_replaces_anything() {
    let install = Install::on_sqlite("");
    assert_mentions(&install.fails("backup saved").await, "nothing to back up");
    install.key("chat").await;
    install.back_up("saved").await;
    for file in ["saved", "saved/doorward.db", "saved/signing.key"] {
        let mode = fs::metadata(install.files.path(file)).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{file}");
    }
    install.key("later").await;
    let before = install.ledger().await;

    assert_mentions(&install.fails("backup saved").await, "is not empty");
    assert_mentions(&install.fails("backup data/brains/default/saved").await, "among the notes");
    assert_mentions(&install.fails("restore saved").await, "replaces nothing");
    assert_mentions(&install.fails("restore logs").await, "not a whole backup");
    assert_eq!(install.run("restore").await.code, Some(2));
    assert_eq!(install.ledger().await, before);
}

#[tokio::test]
async fn a_restore_beside_another_signing_key_leaves_no_database() {
    let install = Install::on_sqlite("");
    install.key("chat").await;
    install.back_up("saved").await;
    fs::remove_dir_all(install.files.path("data")).unwrap();
    install.files.write("data/signing.key", "ab".repeat(32));

    let refusal = install.fails("restore saved").await;
    assert_mentions(&refusal, "signing key differs");
    assert_mentions(&refusal, "saved/signing.key");
    assert_mentions(&install.fails("restore --in-place").await, "there is no database");
    assert!(!install.files.path("data/doorward.db").exists());
    fs::remove_file(install.files.path("data/signing.key")).unwrap();
    install.succeeds("restore saved").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_restore_before_the_dump_is_loaded_leaves_the_database_empty() {
    let lost = Install::on(Database::postgres().await, "");
    lost.key("chat").await;
    lost.back_up("saved").await;

    let new = Install::on(Database::postgres().await, "");
    for source in [lost.files.path("saved").to_str().unwrap(), "--in-place"] {
        assert_mentions(&new.fails(&format!("restore {source}")).await, "pg_restore");
    }
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(new.database.texts(tables).await, [""; 0]);
}

#[tokio::test]
async fn notes_that_a_restore_left_half_copied_do_not_pass_for_whole() {
    let install = Install::on_sqlite("[tenants.acme.brain]");
    install.key("chat").await;
    install.files.write("data/brains/acme/plan.md", "Heron");
    install.back_up("saved").await;
    fs::remove_dir_all(install.files.path("data")).unwrap();
    // The copy fails at a name that is taken.
    let obstacle = install.files.path("saved/notes/acme/.doorward-restoring");
    fs::create_dir(&obstacle).unwrap();
    assert_mentions(&install.fails("restore saved").await, "cannot copy");
    fs::remove_dir(obstacle).unwrap();

    assert_mentions(&install.fails("restore saved").await, "an earlier restore stopped");
    fs::remove_dir_all(install.files.path("data/brains/acme")).unwrap();
    install.succeeds("restore saved").await;
    assert_eq!(fs::read_dir(install.files.path("data/brains/acme")).unwrap().count(), 1);
}

#[tokio::test]
async fn notes_that_outlived_the_database_are_not_replaced_by_older_ones() {
    let install = Install::on_sqlite("");
    install.key("chat").await;
    install.brain().write("plan.md", "Old");
    install.back_up("saved").await;
    fs::remove_dir_all(install.files.path("data")).unwrap();
    install.brain().write("plan.md", "New");

    assert_mentions(&install.run("restore saved").await.stderr, "saved notes stay in");
    assert_eq!(install.brain().read("plan.md"), "New");
}
