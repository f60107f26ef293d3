use std::{cell::Cell, time::Duration};

use futures_util::future::join_all;

use super::test_database::{GENEROUS, TestDatabase, eventually};
use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::Query;
use crate::ports::store::Lease;

on_both_databases! {
    a_lease_has_one_holder_until_it_is_dropped,
    a_patient_waiter_gets_the_lease_when_it_is_freed,
    a_waiter_that_gave_up_does_not_keep_the_lease,
    a_crowd_takes_the_lease_one_at_a_time,
}

const BRIEF: Duration = Duration::from_millis(50);

async fn acquire(database: &Database, time_limit: Duration) -> Option<Box<dyn Lease>> {
    database.leases().acquire("notes/acme", time_limit).await.unwrap()
}

async fn a_lease_has_one_holder_until_it_is_dropped(test_db: &TestDatabase) {
    let (ours, theirs) = (test_db.open().await, test_db.open().await);
    let lease = acquire(&ours, Duration::ZERO).await.unwrap();
    assert!(lease.is_held());
    assert!(acquire(&ours, Duration::ZERO).await.is_none());
    assert!(acquire(&theirs, Duration::ZERO).await.is_none());
    assert!(theirs.leases().acquire("notes/globex", Duration::ZERO).await.unwrap().is_some());

    drop(lease);
    eventually("it is free", async || acquire(&theirs, Duration::ZERO).await.is_some()).await;
}

async fn a_patient_waiter_gets_the_lease_when_it_is_freed(test_db: &TestDatabase) {
    let (ours, theirs) = (test_db.open().await, test_db.open().await);
    let lease = acquire(&ours, Duration::ZERO).await.unwrap();
    let mut waiter = Box::pin(acquire(&theirs, GENEROUS));
    assert!(tokio::time::timeout(BRIEF, &mut waiter).await.is_err());
    drop(lease);
    assert!(waiter.await.unwrap().is_held());
}

async fn a_waiter_that_gave_up_does_not_keep_the_lease(test_db: &TestDatabase) {
    let (ours, theirs) = (test_db.open().await, test_db.open().await);
    let lease = acquire(&ours, Duration::ZERO).await.unwrap();
    assert!(acquire(&theirs, BRIEF).await.is_none());
    assert!(tokio::time::timeout(BRIEF, acquire(&theirs, GENEROUS)).await.is_err());
    drop(lease);
    assert!(acquire(&ours, GENEROUS).await.is_some());
}

async fn a_crowd_takes_the_lease_one_at_a_time(test_db: &TestDatabase) {
    let (databases, turns) = ([test_db.open().await, test_db.open().await], Cell::new(0));
    let take_turn = async |number: usize| {
        let _lease = acquire(&databases[number % 2], GENEROUS).await.unwrap();
        let seen = turns.get();
        tokio::time::sleep(Duration::from_millis(2)).await;
        turns.set(seen + 1);
    };
    join_all((0..24).map(take_turn)).await;
    assert_eq!(turns.get(), 24);
}

/// Counts `column` over this database's advisory locks, held or awaited.
async fn count_locks(database: &Database, column: &str) -> i64 {
    let query = Query::assembled(format!(
        "SELECT count({column}) FROM pg_locks JOIN pg_database ON database = pg_database.oid
         WHERE locktype = 'advisory' AND datname = current_database()"
    ));
    database.reads.first::<(i64,)>(query).await.unwrap().unwrap().0
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_holder_whose_session_was_ended_loses_the_lease_and_learns_of_it() {
    let test_db = TestDatabase::postgres().await;
    let (ours, theirs) = (test_db.open().await, test_db.open().await);
    let lease = acquire(&ours, Duration::ZERO).await.unwrap();
    assert_eq!(count_locks(&theirs, "pg_terminate_backend(pid)").await, 1);
    assert!(acquire(&theirs, GENEROUS).await.is_some());
    eventually("the holder knows", async || !lease.is_held()).await;
    test_db.remove().await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_waiter_that_gave_up_leaves_no_session_waiting_on_the_server() {
    let test_db = TestDatabase::postgres().await;
    let database = test_db.open().await;
    let lease = acquire(&database, Duration::ZERO).await.unwrap();
    assert!(acquire(&database, BRIEF).await.is_none());
    eventually("only the holder is left", async || count_locks(&database, "*").await == 1).await;
    assert!(lease.is_held());
    test_db.remove().await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_lease_and_its_waiter_outlast_the_limits_on_a_session() {
    let test_db = TestDatabase::postgres().await;
    let database = test_db.open().await;
    let lease = acquire(&database, Duration::ZERO).await.unwrap();
    assert!(acquire(&database, Duration::from_secs(7)).await.is_none());
    assert!(lease.is_held());
    test_db.remove().await;
}
