use super::test_database::{GENEROUS, TestDatabase, eventually};
use crate::adapters::sql::clock::DatabaseClock;
use crate::ports::external::Clock;

on_both_databases! {
    the_clock_tells_the_time_and_moves_on_without_the_database,
}

async fn the_clock_tells_the_time_and_moves_on_without_the_database(test_db: &TestDatabase) {
    let database = test_db.open().await;
    let clock = DatabaseClock::new(&database).await.unwrap();
    database.close().await;

    let first = clock.now();
    let error = first.millis().abs_diff(jiff::Timestamp::now().as_millisecond());
    assert!(u128::from(error) < GENEROUS.as_millis(), "the clock says {first}");
    eventually("the clock moves on", async || clock.now() > first).await;
}
