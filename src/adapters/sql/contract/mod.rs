//! The storage ports' contracts. Each test is written once and runs on both databases.

/// Runs each of these functions as `name::sqlite` and `name::postgres`, on a fresh [`TestDatabase`].
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::adapters::sql::contract::test_database::TestDatabase;

            #[tokio::test]
            async fn sqlite() {
                super::$test(&TestDatabase::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                let test_db = TestDatabase::postgres().await;
                super::$test(&test_db).await;
                test_db.remove().await;
            }
        }
    )*};
}

mod approvals;
mod checkpoints;
mod clock;
mod commits;
mod console;
mod copy;
mod cursors;
mod group_commit;
mod identity;
mod journal;
mod lease;
mod ledger;
mod migrate;
mod note_index;
mod note_store;
mod oauth;
mod quotas;
mod test_database;
mod users;
