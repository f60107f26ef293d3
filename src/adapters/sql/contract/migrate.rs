use futures_util::future::join_all;

use super::site::Site;
use crate::{
    adapters::sql::{migrate, query::Query},
    domain::digest::Purpose,
};

on_both_databases! {
    processes_that_start_together_make_one_install,
    a_database_from_a_newer_version_is_refused,
    an_index_from_a_newer_version_is_refused,
}

async fn processes_that_start_together_make_one_install(site: &Site) {
    let start = async |_| {
        let install = site.open().await.install().await.unwrap();
        install.digest_key.digest(Purpose::Salt, &[])
    };
    let digests = join_all((0..6).map(start)).await;
    assert_eq!(digests, [digests[0]; 6]);
}

fn future_migration(table: &str) -> Query {
    Query::assembled(format!(
        "INSERT INTO {table} (version, description, success, checksum, execution_time)
         SELECT 9999, description, success, checksum, 0 FROM {table} LIMIT 1"
    ))
}

async fn assert_refused_as_newer(site: &Site) {
    let refusal = site.try_open().await.err().unwrap().to_string();
    assert!(refusal.contains("newer version of Doorward (it has migration 9999)"), "{refusal}");
}

async fn a_database_from_a_newer_version_is_refused(site: &Site) {
    site.open().await.writes.execute(future_migration("_sqlx_migrations")).await.unwrap();
    assert_refused_as_newer(site).await;
}

async fn an_index_from_a_newer_version_is_refused(site: &Site) {
    site.open().await.index.execute(future_migration("_index_migrations")).await.unwrap();
    assert_refused_as_newer(site).await;
}

#[test]
fn the_fence_knows_the_last_migration() {
    assert_eq!(migrate::state().iter().map(|it| it.version).max(), Some(migrate::STATE_SCHEMA));
}
