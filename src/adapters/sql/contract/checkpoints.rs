use super::commits::{acme, globex};
use super::test_database::TestDatabase;
use crate::domain::ledger::{Checkpoint, CheckpointOrigin, TreeHead};
use crate::domain::primitives::Digest;
use crate::ports::store::CheckpointStore;

on_both_databases! {
    a_signed_head_moves_only_from_where_it_stands,
    nothing_is_signed_for_a_past_epoch_or_a_sealed_database,
}

fn at(origin: &CheckpointOrigin, size: u64) -> Checkpoint {
    Checkpoint {
        origin: origin.clone(),
        head: TreeHead { size, root: Digest::of(size.to_string()) },
    }
}

async fn a_signed_head_moves_only_from_where_it_stands(test_db: &TestDatabase) {
    let (database, empty) = (test_db.open().await, TreeHead::default());
    database.install().await.unwrap();
    let identity = database.identity().await.unwrap();
    let origin = identity.origin(&acme());
    assert!(database.advance(&empty, &at(&origin, 3)).await.unwrap());
    assert!(!database.advance(&empty, &at(&origin, 4)).await.unwrap());
    assert!(database.advance(&at(&origin, 3).head, &at(&origin, 5)).await.unwrap());
    assert_eq!(database.last_signed(&origin).await.unwrap(), at(&origin, 5).head);
    assert_eq!(database.last_signed(&identity.origin(&globex())).await.unwrap(), empty);
}

async fn nothing_is_signed_for_a_past_epoch_or_a_sealed_database(test_db: &TestDatabase) {
    let (database, empty) = (test_db.open().await, TreeHead::default());
    database.install().await.unwrap();
    let past = database.identity().await.unwrap().origin(&acme());
    test_db.tamper("UPDATE install SET epoch = epoch + 1").await;
    let present = database.identity().await.unwrap().origin(&acme());
    assert!(!database.advance(&empty, &at(&past, 3)).await.unwrap());
    assert!(database.advance(&empty, &at(&present, 3)).await.unwrap());
    test_db.tamper("UPDATE install SET sealed_at = 1").await;
    assert!(!database.advance(&at(&present, 3).head, &at(&present, 4)).await.unwrap());
}
