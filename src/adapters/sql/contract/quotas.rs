use std::time::Duration;

use futures_util::future::join_all;

use super::commits::acme;
use super::test_database::TestDatabase;
use crate::domain::ledger::Event;
use crate::domain::primitives::{Digest, Time};
use crate::domain::testing::fixtures::connection;
use crate::domain::tools::Quota;
use crate::ports::store::{CallStateChange, Commit, IdentityReader, Journal};

on_both_databases!(a_window_slides_and_racing_batches_of_two_processes_never_pass_the_limit);

async fn a_window_slides_and_racing_batches_of_two_processes_never_pass_the_limit(
    test_db: &TestDatabase,
) {
    let ((database, first), (_, second)) =
        (test_db.open_with_journal().await, test_db.open_with_journal().await);
    let quota = Quota {
        connection: connection("chat").id,
        counter: "tool".into(),
        limit: 25,
        window: Duration::from_secs(60),
    };
    let at = |seconds: i64| Time::from_millis(1_000_000 + seconds * 1000);
    for (second_of, tried, taken, used) in [
        (0, 10, 10, 10),
        (30, 40, 15, 25),
        (59, 4, 0, 25),
        (60, 40, 10, 25),
        (90, 2, 2, 12),
        (200, 30, 25, 25),
    ] {
        let event = Event::ConfigChanged { policy_hash: Digest::default() };
        let commit =
            Commit::of(&acme(), event).with(CallStateChange::Use(quota.clone(), at(second_of)));
        let racers =
            [&first, &second].into_iter().cycle().take(tried).map(|it| it.commit(commit.clone()));
        assert_eq!(join_all(racers).await.iter().flatten().count(), taken, "at {second_of}");
        assert_eq!(
            database.quota_used(&quota, at(second_of)).await.unwrap(),
            used,
            "at {second_of}"
        );
    }
    assert_eq!(database.quota_used(&quota, at(260)).await.unwrap(), 0);
}
