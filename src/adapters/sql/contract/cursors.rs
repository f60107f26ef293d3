use super::commits::{acme, globex};
use super::test_database::TestDatabase;
use crate::ports::store::LedgerReader;

on_both_databases! {
    a_cursor_never_moves_back_and_belongs_to_one_follower_of_one_tenant,
}

async fn a_cursor_never_moves_back_and_belongs_to_one_follower_of_one_tenant(
    test_db: &TestDatabase,
) {
    let (writer, reader) = (test_db.open().await, test_db.open().await);
    for (to, position) in [(5, 5), (3, 5), (8, 8)] {
        writer.advance_cursor(&acme(), "recovery", to).await.unwrap();
        assert_eq!(reader.cursor(&acme(), "recovery").await.unwrap(), Some(position));
    }
    assert_eq!(reader.cursor(&acme(), "audit").await.unwrap(), None);
    assert_eq!(reader.cursor(&globex(), "recovery").await.unwrap(), None);
}
