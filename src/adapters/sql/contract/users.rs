use super::commits::{acme, globex, in_globex, saving};
use super::test_database::TestDatabase;
use crate::domain::access::AuthorityVersion;
use crate::domain::identity::{Connection, User};
use crate::domain::ledger::{Event, UserEntryFields};
use crate::domain::primitives::{Digest, Principal};
use crate::domain::testing::fixtures::{connection, now, user};
use crate::ports::store::{Change, Commit, IdentityReader, Journal};

on_both_databases! {
    a_name_is_one_users_in_each_tenant_in_any_letter_case,
    only_the_latest_token_finds_its_user,
    a_connection_comes_with_its_owner_as_they_are_now,
    another_tenants_user_owns_nothing,
}

fn storing(user: &User) -> Commit {
    let event = Event::UserChanged(UserEntryFields::new(&Principal::server(), user, None));
    Commit::of(&acme(), event).with(Change::User(Box::new(user.clone())))
}

async fn a_name_is_one_users_in_each_tenant_in_any_letter_case(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    for name in ["Zoe", "Ada"] {
        journal.commit(storing(&user(name))).await.unwrap();
    }
    journal.commit(in_globex(storing(&user("ADA")))).await.unwrap();
    let found = database.user_named(&acme(), &user("aDa").name).await.unwrap().unwrap();
    assert_eq!(
        (found.tenant, found.version, found.user),
        (acme(), AuthorityVersion(2), user("Ada"))
    );
    assert_eq!(database.users(&acme()).await.unwrap(), ["Ada", "Zoe"].map(user));
    assert_eq!(database.users(&globex()).await.unwrap(), [user("ADA")]);
}

async fn only_the_latest_token_finds_its_user(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    journal.commit(storing(&user("ada"))).await.unwrap();
    assert!(!database.has_user_token().await.unwrap());
    let [old, new] = ["old", "new"].map(Digest::of);
    for token in [old, new] {
        let ada = User { token: Some(token), ..user("ada") };
        journal.commit(storing(&ada)).await.unwrap();
        assert_eq!(database.user_by_token(&token).await.unwrap().unwrap().user, ada);
    }
    assert!(database.user_by_token(&old).await.unwrap().is_none());
    assert!(database.has_user_token().await.unwrap());
}

async fn a_connection_comes_with_its_owner_as_they_are_now(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let key = Connection { owner: Some(user("Ada").name), ..connection("key") };
    journal.commit(saving(&key)).await.unwrap();
    for (version, disabled_at) in [(2, None), (3, Some(now()))] {
        let ada = User { disabled_at, ..user("Ada") };
        journal.commit(storing(&ada)).await.unwrap();
        let found = database.by_credential(&key.credential).await.unwrap().unwrap();
        assert_eq!((found.version, found.user), (AuthorityVersion(version), Some(ada)));
    }
}

async fn another_tenants_user_owns_nothing(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let key = Connection { owner: Some(user("ada").name), ..connection("key") };
    journal.commit(in_globex(storing(&user("ada")))).await.unwrap();
    journal.commit(saving(&key)).await.unwrap();
    assert_eq!(database.by_credential(&key.credential).await.unwrap().unwrap().user, None);
}
