use super::commits::{acme, globex, history, in_globex, intent, saving, verified};
use super::test_database::TestDatabase;
use crate::adapters::sql::database::Database;
use crate::domain::primitives::{Digest, DigestPurpose};
use crate::domain::testing::fixtures::{connection, now};
use crate::ports::store::{IdentityReader, Journal};

async fn keyed_digest(database: &Database) -> Digest {
    database.install().await.unwrap().digest_key.digest(DigestPurpose::Salt, &[])
}

async fn refusal(source: &Database, target: &Database) -> String {
    source.copy_to(target, now(), |_, _| {}).await.unwrap_err().to_string()
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_copy_has_every_entry_and_key_and_carries_on_the_chain() {
    let (from, to) = (TestDatabase::sqlite(), TestDatabase::postgres().await);
    let (source, journal) = from.open_with_journal().await;
    let mut calls = intent("nul \0 🚪 '\"\\");
    calls.events.extend((0..4500).flat_map(|call| intent(&call.to_string()).events));
    for commit in [saving(&connection("key")), calls, in_globex(saving(&connection("other")))] {
        journal.commit(commit).await.unwrap();
    }
    let (target, continued) = to.open_with_journal().await;
    let digest = keyed_digest(&source).await;
    assert_ne!(keyed_digest(&target).await, digest);
    let connections = source.connections(&acme()).await.unwrap();

    let mut reports = Vec::new();
    let copied = source.copy_to(&target, now(), |done, of| reports.push((done, of))).await.unwrap();

    assert!(reports.is_sorted() && reports.iter().filter(|(done, _)| *done > 1000).count() > 2);
    assert_eq!(reports.last(), Some(&(copied, copied)));
    for tenant in [acme(), globex()] {
        assert!(verified(&target, &tenant).await == verified(&source, &tenant).await);
    }
    assert_eq!(target.connections(&acme()).await.unwrap(), connections);
    let other = target.by_credential(&connection("other").credential).await.unwrap();
    assert_eq!(other.unwrap().tenant, globex());
    assert_eq!(keyed_digest(&target).await, digest);
    assert!(continued.commit(intent("0")).await.is_err());
    continued.commit(intent("next")).await.unwrap();
    assert_eq!(verified(&target, &acme()).await.len(), 4503);
    to.remove().await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_copy_seals_its_source_even_for_a_running_journal() {
    let (from, to) = (TestDatabase::sqlite(), TestDatabase::postgres().await);
    let (server, running) = from.open_with_journal().await;
    running.commit(intent("a")).await.unwrap();
    let (source, target) = (from.open().await, to.open().await);
    source.copy_to(&target, now(), |_, _| {}).await.unwrap();

    for commit in [intent("b"), in_globex(intent("c"))] {
        assert!(running.commit(commit).await.unwrap_err().to_string().contains("sealed"));
    }
    assert!(server.install().await.unwrap().is_sealed);
    assert!(refusal(&source, &target).await.contains("sealed"));
    assert_eq!(history(&server, &acme()).await, ["call.allowed a"]);
    to.remove().await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_target_with_a_ledger_is_refused_and_both_sides_stay_in_use() {
    let (from, to) = (TestDatabase::sqlite(), TestDatabase::postgres().await);
    let (source, target) = (from.open_with_journal().await, to.open_with_journal().await);
    target.1.commit(intent("theirs")).await.unwrap();
    assert!(refusal(&source.0, &target.0).await.contains("the target is not empty"));
    assert!(refusal(&target.0, &source.0).await.contains("reads from SQLite"));

    for (database, journal) in [&source, &target] {
        assert!(!database.install().await.unwrap().is_sealed);
        journal.commit(intent("next")).await.unwrap();
    }
    assert_eq!(history(&target.0, &acme()).await, ["call.allowed theirs", "call.allowed next"]);
    to.remove().await;
}

#[tokio::test]
async fn a_target_on_sqlite_is_refused() {
    let (from, to) = (TestDatabase::sqlite(), TestDatabase::sqlite());
    assert!(refusal(&from.open().await, &to.open().await).await.contains("writes to Postgres"));
}
