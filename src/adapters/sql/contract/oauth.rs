use std::time::Duration;

use futures_util::future::join_all;

use super::commits::{acme, in_globex, saving};
use super::test_database::TestDatabase;
use crate::adapters::sql::database::Database;
use crate::domain::access::Scopes;
use crate::domain::oauth::fixtures::{CALLBACK, client, family, refresh_token};
use crate::domain::oauth::{AccessToken, ClientRegistration, OAuthClient};
use crate::domain::primitives::{Digest, Time};
use crate::domain::testing::fixtures::{connection, now};
use crate::ports::store::{Commit, CommitError, IdentityReader, Journal, OAuthChange, OAuthStore};

on_both_databases! {
    of_replicas_that_renew_a_family_at_once_one_succeeds,
    a_family_that_was_replaced_can_neither_renew_nor_end_its_successor,
    unused_clients_and_a_connections_tokens_are_capped_and_swept,
}

fn after(seconds: u64) -> Time {
    now().plus(Duration::from_secs(seconds))
}

fn commit(changes: impl IntoIterator<Item = OAuthChange>) -> Commit {
    changes.into_iter().fold(Commit::empty(&acme()), |commit, change| commit.with(change))
}

/// The token is named by the second in which it expires.
fn issue(seconds: u64) -> OAuthChange {
    let token = AccessToken {
        digest: Digest::of(seconds.to_string()),
        connection: connection("chat").id,
        scopes: Scopes::all(),
        expires_at: after(seconds),
    };
    OAuthChange::Issue { token, limit: 3 }
}

async fn stored_tokens(database: &Database) -> Vec<u64> {
    let mut stored = Vec::new();
    for seconds in 0..10 {
        let found = database.by_access_token(&Digest::of(seconds.to_string())).await.unwrap();
        stored.extend(found.map(|_| seconds));
    }
    stored
}

async fn of_replicas_that_renew_a_family_at_once_one_succeeds(test_db: &TestDatabase) {
    let ((database, one), (_, other)) =
        (test_db.open_with_journal().await, test_db.open_with_journal().await);
    let (chat, journals) = (connection("chat"), [one, other]);
    let founded = family(&chat, "code");
    journals[0].commit(saving(&chat).with(OAuthChange::Found(founded.clone()))).await.unwrap();
    let version = database.version(&acme()).await.unwrap();

    let renewed =
        |seed| founded.clone().renewed(&refresh_token(seed), &Default::default(), after(0));
    let renewals = (0..8).map(|seed| {
        let renewal = commit([issue(seed.into()), OAuthChange::Renew(renewed(seed))]);
        journals[usize::from(seed % 2)].commit(renewal)
    });
    let results = join_all(renewals).await;
    let winners: Vec<u8> = (0..8).filter(|seed| results[usize::from(*seed)].is_ok()).collect();
    let [winner] = winners[..] else { panic!("{results:?}") };
    assert_eq!(stored_tokens(&database).await, [u64::from(winner)]);
    let stored = database.family_by_stem(&refresh_token(winner).stem_digest()).await.unwrap();
    assert_eq!(stored, Some(renewed(winner)));
    assert_eq!(database.version(&acme()).await.unwrap(), version);
}

async fn a_family_that_was_replaced_can_neither_renew_nor_end_its_successor(
    test_db: &TestDatabase,
) {
    let ((database, journal), chat) = (test_db.open_with_journal().await, connection("chat"));
    let (old, new) = (family(&chat, "old"), family(&chat, "new"));
    journal.commit(saving(&chat)).await.unwrap();
    journal.commit(commit([OAuthChange::Found(old.clone()), issue(1)])).await.unwrap();
    journal.commit(commit([OAuthChange::Found(new.clone()), issue(2)])).await.unwrap();
    for refused in [
        commit([OAuthChange::Renew(old.clone().renewed(
            &refresh_token(1),
            &Default::default(),
            after(0),
        ))]),
        commit([OAuthChange::End(old)]),
        in_globex(commit([OAuthChange::End(new.clone())])),
    ] {
        assert!(matches!(journal.commit(refused).await, Err(CommitError::Conflict(_))));
    }
    assert_eq!(stored_tokens(&database).await, [2]);

    let version = database.version(&acme()).await.unwrap();
    journal.commit(commit([OAuthChange::End(new.clone())])).await.unwrap();
    assert!(stored_tokens(&database).await.is_empty());
    assert_eq!(database.family_by_code(&new.code).await.unwrap(), None);
    assert!(database.version(&acme()).await.unwrap() > version);
}

async fn unused_clients_and_a_connections_tokens_are_capped_and_swept(test_db: &TestDatabase) {
    let ((database, journal), chat) = (test_db.open_with_journal().await, connection("chat"));
    let (used, founded) = (client("0", CALLBACK), family(&chat, "code"));
    journal.commit(saving(&chat)).await.unwrap();
    let changes = [OAuthChange::Client(used), OAuthChange::Found(founded.clone())];
    journal.commit(commit(changes)).await.unwrap();
    for seconds in 1..=5 {
        let registration = ClientRegistration::Dynamic { expires_at: Some(after(seconds)) };
        let unused = OAuthClient { registration, ..client(&seconds.to_string(), CALLBACK) };
        database.register(&unused, 3).await.unwrap();
        journal.commit(commit([issue(seconds)])).await.unwrap();
    }
    let stored = async || {
        let mut clients = String::new();
        for id in ["0", "1", "2", "3", "4", "5"] {
            let found = database.client(&id.parse().unwrap()).await.unwrap();
            clients.extend(found.map(|_| id));
        }
        let has_family = database.family_by_code(&founded.code).await.unwrap().is_some();
        (clients, stored_tokens(&database).await, has_family)
    };
    assert_eq!(stored().await, ("0345".into(), vec![3, 4, 5], true));
    database.sweep(after(4)).await.unwrap();
    assert_eq!(stored().await, ("05".into(), vec![5], true));
    database.sweep(founded.expires_at).await.unwrap();
    assert_eq!(stored().await, ("0".into(), vec![], false));
}
