use futures_util::future::join_all;

use super::test_database::TestDatabase;
use crate::adapters::sql::engine::{Query, migrate};
use crate::domain::primitives::DigestPurpose;

on_both_databases! {
    processes_that_start_together_make_one_install,
    a_database_from_a_newer_version_is_refused,
    an_index_from_a_newer_version_is_refused,
    a_commit_waits_for_the_disk,
}

async fn processes_that_start_together_make_one_install(test_db: &TestDatabase) {
    let start = async |_| {
        let install = test_db.open().await.install().await.unwrap();
        install.digest_key.digest(DigestPurpose::Salt, &[])
    };
    let digests = join_all((0..6).map(start)).await;
    assert_eq!(digests, [digests[0]; 6]);
}

/// No kill shows this. Only a power cut would.
async fn a_commit_waits_for_the_disk(test_db: &TestDatabase) {
    let is_durable = Query::either(
        "SELECT synchronous = 2 FROM pragma_synchronous",
        "SELECT current_setting('synchronous_commit') <> 'off'",
    );
    assert_eq!(test_db.open().await.writes.first(is_durable).await.unwrap(), Some((true,)));
}

fn future_migration(table: &str) -> Query {
    Query::assembled(format!(
        "INSERT INTO {table} (version, description, success, checksum, execution_time)
         SELECT 9999, description, success, checksum, 0 FROM {table} LIMIT 1"
    ))
}

async fn assert_refused_as_newer(test_db: &TestDatabase) {
    let refusal = test_db.try_open().await.err().unwrap().to_string();
    assert!(refusal.contains("newer version of Doorward (it has migration 9999)"), "{refusal}");
}

async fn a_database_from_a_newer_version_is_refused(test_db: &TestDatabase) {
    test_db.open().await.writes.execute(future_migration("_sqlx_migrations")).await.unwrap();
    assert_refused_as_newer(test_db).await;
}

async fn an_index_from_a_newer_version_is_refused(test_db: &TestDatabase) {
    test_db.open().await.index.execute(future_migration("_index_migrations")).await.unwrap();
    assert_refused_as_newer(test_db).await;
}

#[test]
fn the_fence_knows_the_last_migration() {
    assert_eq!(
        migrate::sqlite_state().iter().map(|it| it.version).max(),
        Some(migrate::STATE_SCHEMA)
    );
}
