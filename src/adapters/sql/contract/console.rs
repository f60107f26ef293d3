use std::collections::HashMap;

use futures_util::future::join_all;

use super::{
    commits::{acme, globex},
    site::Site,
};
use crate::{
    domain::{
        activity::{HourCount, Tally, Trace},
        digest::Digest,
        fixtures::{connection, now},
        session::{Guesses, INVITATION_LIFE},
        verdict::Verdict,
    },
    ports::{activity::Activity, sessions::Sessions},
};

on_both_databases! {
    entries_that_two_replicas_tally_count_once,
    guesses_made_at_once_stop_at_the_limit_until_the_window_ends,
    an_invitation_expires,
}

async fn entries_that_two_replicas_tally_count_once(site: &Site) {
    let (replicas, tenant) = ([site.open().await, site.open().await], acme());
    let count = |calls| HourCount { starts_at: now(), verdict: Verdict::NotGranted, calls };
    let (chat, trace) = (connection("chat").id, Trace { last_use: Some(now()), recent: vec![2] });
    let tally = Tally { counts: vec![count(3)], traces: HashMap::from([(chat, trace)]) };
    for entries in [0..3, 3..6, 0..3] {
        let covers = replicas.iter().map(|replica| replica.cover(&tenant, entries.clone(), &tally));
        join_all(covers).await.into_iter().for_each(Result::unwrap);
    }
    let [database, _] = replicas;
    assert_eq!(database.covered(&tenant).await.unwrap(), 6);
    assert_eq!(database.counts(&tenant, now()).await.unwrap(), [count(6)]);
    assert_eq!(database.traces(&tenant, &[chat]).await.unwrap(), tally.traces);
    assert_eq!(database.counts(&globex(), now()).await.unwrap(), []);
    assert_eq!(database.traces(&globex(), &[chat]).await.unwrap(), HashMap::new());
}

async fn guesses_made_at_once_stop_at_the_limit_until_the_window_ends(site: &Site) {
    let (database, guesses) =
        (site.open().await, Guesses { counter: Digest::of("ada"), limit: 10 });
    let taken = join_all((0..15).map(|_| database.take_guess(&guesses, now()))).await;
    assert_eq!(taken.into_iter().map(Result::unwrap).filter(|is_taken| *is_taken).count(), 10);
    assert!(database.take_guess(&guesses, now().plus(Guesses::WINDOW)).await.unwrap());
}

async fn an_invitation_expires(site: &Site) {
    let (database, token, end) =
        (site.open().await, Digest::of("link"), now().plus(INVITATION_LIFE));
    database.invite(&token, now(), end).await.unwrap();
    assert!(database.is_invited(&token, now()).await.unwrap());
    assert!(!database.is_invited(&token, end).await.unwrap());
    assert!(!database.is_invited(&Digest::of("other"), now()).await.unwrap());
}
