use futures_util::future::join_all;

use super::test_database::TestDatabase;
use crate::domain::ledger::{ChainVerifier, Event};
use crate::domain::primitives::{Digest, TenantName};
use crate::ports::store::{Commit, Journal, LedgerReader};

on_both_databases!(busy_tenants_keep_whole_chains_while_another_process_writes_to_some);

async fn busy_tenants_keep_whole_chains_while_another_process_writes_to_some(
    test_db: &TestDatabase,
) {
    let ((database, ours), (_, theirs)) =
        (test_db.open_with_journal().await, test_db.open_with_journal().await);
    let tenants: Vec<TenantName> =
        (0..6).map(|number| format!("t{number}").parse().unwrap()).collect();
    let commit =
        |tenant| Commit::of(tenant, Event::ConfigChanged { policy_hash: Digest::default() });
    for round in 0..8 {
        let results = join_all(tenants.iter().map(|tenant| ours.commit(commit(tenant)))).await;
        assert!(results.iter().all(Result::is_ok), "{results:?}");
        // Our next append to this tenant is refused, in a group whose others must still be written once.
        if round % 3 == 2 {
            theirs.commit(commit(&tenants[3])).await.unwrap();
        }
    }
    for (place, tenant) in tenants.iter().enumerate() {
        let (rows, mut verifier) =
            (database.rows(tenant, 0, 99).await.unwrap(), ChainVerifier::default());
        rows.iter().for_each(|row| verifier.row(row).unwrap());
        assert_eq!(rows.len(), if place == 3 { 10 } else { 8 });
    }
}
