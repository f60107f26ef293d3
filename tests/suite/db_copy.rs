//! Growing from SQLite to Postgres.

use crate::harness::{Database, Install, Signal, assert_mentions};

const CONFIG: &str = "[tenants.acme.brain]";

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_copy_keeps_every_key_and_entry_and_seals_its_source() {
    let mut install = Install::on_sqlite(CONFIG);
    let (chat, acme) = (install.key("chat").await, install.key("chat --tenant acme").await);
    let revoked = install.key("old").await;
    install.succeeds("connection revoke old").await;
    let server = install.serve().await;
    let path = server.agent(&chat).capture("Heron").await.path();
    server.agent(&acme).capture("Egret").await.assert_allowed();
    server.stop(Signal::SIGTERM).await;
    let exports = ["ledger export", "ledger export --tenant acme"];
    let before = [install.succeeds(exports[0]).await, install.succeeds(exports[1]).await];

    let target = Database::postgres().await;
    install.succeeds(&format!("db copy --to {}", target.url().unwrap())).await;
    for command in ["serve", "key create late"] {
        assert_mentions(&install.fails(command).await, "database_url");
    }

    install.database = target;
    install.configure(CONFIG);
    for (export, before) in exports.into_iter().zip(before) {
        assert!(install.succeeds(export).await.starts_with(&before), "{export}");
    }
    let server = install.serve().await;
    assert_eq!(server.agent(&chat).await_found("heron").await, [path]);
    server.agent(&acme).capture("Text").await.assert_allowed();
    assert_eq!(server.agent(&revoked).capture("Text").await.http.status, 401);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_server_left_running_on_the_source_cannot_fork_the_ledger() {
    let install = Install::on_sqlite("");
    let key = install.key("chat").await;
    let server = install.serve().await;
    server.agent(&key).capture("Text").await.assert_allowed();

    let copy = Install::on(Database::postgres().await, "");
    install.succeeds(&format!("db copy --to {}", copy.database.url().unwrap())).await;
    server.agent(&key).capture("quokka").await.assert_refused("ledger_unavailable");
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_database_in_use_is_not_overwritten_and_the_source_stays_open() {
    let (source, occupied) = (Install::on_sqlite(""), Install::on(Database::postgres().await, ""));
    source.key("chat").await;
    occupied.key("theirs").await;
    let before = occupied.ledger().await;

    source.fails(&format!("db copy --to {}", occupied.database.url().unwrap())).await;
    assert_eq!(occupied.ledger().await, before);
    source.key("another").await;
}

#[tokio::test]
async fn a_target_that_is_no_postgres_url_is_refused_before_anything_is_opened() {
    let install = Install::on_sqlite("");
    let said = install.fails("db copy --to hunter2").await;
    assert_mentions(&said, "--to: write postgres://");
    assert!(!said.contains("hunter2") && !install.files.path("data").exists(), "{said}");
}
