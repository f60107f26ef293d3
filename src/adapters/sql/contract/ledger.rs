use super::commits::{acme, globex, history, intent, verified};
use super::test_database::TestDatabase;
use crate::adapters::sql::engine::Query;
use crate::ports::store::{Journal, LedgerReader};

on_both_databases! {
    rows_come_in_order_from_an_index_up_to_a_limit,
    any_text_is_stored_as_it_was_hashed,
    a_new_process_extends_a_ledger_of_any_size,
}

async fn rows_come_in_order_from_an_index_up_to_a_limit(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    for call in 0..12 {
        journal.commit(intent(&call.to_string())).await.unwrap();
    }
    let all = verified(&database, &acme()).await;
    assert_eq!(database.size(&acme()).await.unwrap(), 12);
    assert_eq!(database.rows(&acme(), 8, 3).await.unwrap(), all[8..11]);
    assert_eq!(database.rows(&acme(), 10, 5).await.unwrap(), all[10..]);
    for (from, limit) in [(12, 5), (u64::MAX, 5), (0, 0)] {
        assert_eq!(database.rows(&acme(), from, limit).await.unwrap(), []);
    }
    assert_eq!(database.size(&globex()).await.unwrap(), 0);
}

async fn any_text_is_stored_as_it_was_hashed(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let long = "é".repeat(1 << 20);
    let calls = ["nul \0 \\u0000", "🚪 東京 \u{2028}", "'\"\\ $1 \r\n", &long];
    for call in calls {
        journal.commit(intent(call)).await.unwrap();
    }
    assert!(history(&database, &acme()).await == calls.map(|call| format!("call.allowed {call}")));
}

async fn a_new_process_extends_a_ledger_of_any_size(test_db: &TestDatabase) {
    for call in 0..9 {
        let (database, journal) = test_db.open_with_journal().await;
        journal.commit(intent(&call.to_string())).await.unwrap();
        database.close().await;
    }
    assert_eq!(verified(&test_db.open().await, &acme()).await.len(), 9);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn even_a_short_ledger_is_read_by_its_key() {
    let test_db = TestDatabase::postgres().await;
    let (database, journal) = test_db.open_with_journal().await;
    journal.commit(intent("a")).await.unwrap();
    database.writes.execute(Query::new("ANALYZE ledger")).await.unwrap();
    let explain = Query::new("EXPLAIN SELECT hashes FROM ledger WHERE tenant = 'acme' AND idx = 0");
    let (plan,): (String,) = database.writes.first(explain).await.unwrap().unwrap();
    assert!(plan.starts_with("Index Scan using ledger_pkey"), "{plan}");
    test_db.remove().await;
}
