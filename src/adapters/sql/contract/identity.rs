use super::commits::{acme, globex, in_globex, saving};
use super::test_database::TestDatabase;
use crate::domain::access::AuthorityVersion;
use crate::domain::identity::Connection;
use crate::domain::primitives::{ConnectionId, Digest, Time};
use crate::domain::testing::fixtures::{connection, entropy, now};
use crate::ports::store::{IdentityReader, Journal};

on_both_databases! {
    a_lookup_sees_the_change_of_another_process_at_once,
    a_replaced_credential_finds_nothing,
    connections_are_listed_oldest_first_with_the_revoked,
}

async fn a_lookup_sees_the_change_of_another_process_at_once(test_db: &TestDatabase) {
    let (reader, (_, journal)) = (test_db.open().await, test_db.open_with_journal().await);
    let key = connection("key");
    assert!(reader.by_credential(&key.credential).await.unwrap().is_none());
    for (version, revoked_at) in [(1, None), (2, Some(now()))] {
        let key = Connection { revoked_at, ..key.clone() };
        journal.commit(in_globex(saving(&key))).await.unwrap();
        let found = reader.by_credential(&key.credential).await.unwrap().unwrap();
        assert_eq!((found.tenant, found.version), (globex(), AuthorityVersion(version)));
        assert_eq!(found.connection, key);
    }
}

async fn a_replaced_credential_finds_nothing(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let old = connection("key");
    let new = Connection { credential: Digest::of("rotated"), ..old.clone() };
    journal.commit(saving(&old)).await.unwrap();
    journal.commit(saving(&new)).await.unwrap();
    assert!(database.by_credential(&old.credential).await.unwrap().is_none());
    assert_eq!(database.by_credential(&new.credential).await.unwrap().unwrap().connection, new);
}

async fn connections_are_listed_oldest_first_with_the_revoked(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let made_at = |millis: i64| {
        let name = format!("key-{millis}");
        let id = ConnectionId::new(Time::from_millis(millis), entropy(&name));
        Connection { id, revoked_at: (millis % 2 == 0).then(now), ..connection(&name) }
    };
    let keys = [0x9, 0xa, 0x10, 0xffff, 0x10000].map(made_at);
    for key in keys.iter().rev() {
        journal.commit(saving(key)).await.unwrap();
    }
    assert_eq!(database.connections(&acme()).await.unwrap(), (AuthorityVersion(5), keys.to_vec()));
}
