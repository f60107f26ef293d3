use std::collections::HashMap;

use futures_util::future::join_all;

use super::commits::{acme, globex};
use super::test_database::TestDatabase;
use crate::domain::identity::{INVITATION_LIFE, SignInAttemptLimit};
use crate::domain::ledger::{ActivityDelta, ConnectionRecentUse, HourlyCount};
use crate::domain::primitives::Digest;
use crate::domain::testing::fixtures::{connection, now};
use crate::domain::tools::Verdict;
use crate::ports::store::{ActivityStore, SessionStore};

on_both_databases! {
    entries_that_two_replicas_follow_count_once,
    guesses_made_at_once_stop_at_the_limit_until_the_window_ends,
    an_invitation_expires,
}

async fn entries_that_two_replicas_follow_count_once(test_db: &TestDatabase) {
    let (replicas, tenant) = ([test_db.open().await, test_db.open().await], acme());
    let count = |calls| HourlyCount { starts_at: now(), verdict: Verdict::NotGranted, calls };
    let (chat, recent) =
        (connection("chat").id, ConnectionRecentUse { last_use: Some(now()), recent: vec![2] });
    let delta = ActivityDelta {
        counts: vec![count(3)],
        connection_activity: HashMap::from([(chat, recent)]),
    };
    for entries in [0..3, 3..6, 0..3] {
        let covers = replicas.iter().map(|replica| replica.cover(&tenant, entries.clone(), &delta));
        join_all(covers).await.into_iter().for_each(Result::unwrap);
    }
    let [database, _] = replicas;
    assert_eq!(database.covered(&tenant).await.unwrap(), 6);
    assert_eq!(database.counts(&tenant, now()).await.unwrap(), [count(6)]);
    assert_eq!(
        database.connection_activity(&tenant, &[chat]).await.unwrap(),
        delta.connection_activity
    );
    assert_eq!(database.counts(&globex(), now()).await.unwrap(), []);
    assert_eq!(database.connection_activity(&globex(), &[chat]).await.unwrap(), HashMap::new());
}

async fn guesses_made_at_once_stop_at_the_limit_until_the_window_ends(test_db: &TestDatabase) {
    let (database, attempts) =
        (test_db.open().await, SignInAttemptLimit { counter: Digest::of("ada"), limit: 10 });
    let taken = join_all((0..15).map(|_| database.take_attempt(&attempts, now()))).await;
    assert_eq!(taken.into_iter().map(Result::unwrap).filter(|is_taken| *is_taken).count(), 10);
    assert!(
        database.take_attempt(&attempts, now().plus(SignInAttemptLimit::WINDOW)).await.unwrap()
    );
}

async fn an_invitation_expires(test_db: &TestDatabase) {
    let (database, token, end) =
        (test_db.open().await, Digest::of("link"), now().plus(INVITATION_LIFE));
    database.invite(&token, now(), end).await.unwrap();
    assert!(database.is_invited(&token, now()).await.unwrap());
    assert!(!database.is_invited(&token, end).await.unwrap());
    assert!(!database.is_invited(&Digest::of("other"), now()).await.unwrap());
}
