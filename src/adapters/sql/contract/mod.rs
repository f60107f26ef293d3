//! The storage ports' contracts. Each test is written once and runs on both databases.

/// Runs each of these functions as `name::sqlite` and `name::postgres`, on a fresh [`Site`].
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::adapters::sql::contract::site::Site;

            #[tokio::test]
            async fn sqlite() {
                super::$test(&Site::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                let site = Site::postgres().await;
                super::$test(&site).await;
                site.remove().await;
            }
        }
    )*};
}

mod approvals;
mod authority;
mod authorizations;
mod checkpoints;
mod clock;
mod commits;
mod console;
mod copy;
mod cursors;
mod journal;
mod lease;
mod ledger;
mod migrate;
mod note_index;
mod site;
mod users;
