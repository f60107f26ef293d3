use std::cell::Cell;

use futures_util::{FutureExt, future::join_all};

use super::commits::{acme, change, globex, history, in_globex, intent, outcome, saving, verified};
use super::test_database::{TestDatabase, eventually};
use crate::adapters::sql::journal::SqlJournal;
use crate::domain::access::AuthorityVersion;
use crate::domain::identity::Connection;
use crate::domain::testing::fixtures::connection;
use crate::ports::store::{Commit, CommitError, IdentityReader, Journal, LedgerReader};

on_both_databases! {
    a_commit_is_all_or_nothing,
    a_stale_basis_fails_alone_within_a_batch,
    a_basis_is_stale_once_another_process_changes_authority,
    a_repeated_outcome_fails_alone_within_a_batch,
    two_busy_processes_keep_one_chain_and_neither_starves,
    a_busy_tenant_does_not_starve_another_process,
    processes_that_take_turns_keep_one_chain_whatever_their_entries_say,
    of_two_processes_deciding_on_one_version_only_one_wins,
    tenants_have_separate_chains_and_versions,
    a_tenant_cannot_replace_the_connection_of_another,
    a_commit_goes_ahead_when_its_future_is_dropped,
    a_full_queue_refuses_calls_and_keeps_room_for_outcomes,
    a_ledger_that_lost_its_tail_is_not_extended,
    a_ledger_whose_tail_was_rewritten_is_not_extended,
}

/// Whether each was written or in conflict. The test's one thread queues them all before the
/// writer runs, so they make one batch.
async fn batch<const N: usize>(journal: &SqlJournal, commits: [Commit; N]) -> Vec<bool> {
    let results = join_all(commits.map(|commit| journal.commit(commit))).await;
    let is_written = |result| match result {
        Ok(()) => true,
        Err(CommitError::Conflict(_)) => false,
        Err(CommitError::Unavailable(cause)) => panic!("{cause}"),
    };
    results.into_iter().map(is_written).collect()
}

async fn a_commit_is_all_or_nothing(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let (first, second) = (connection("first"), connection("second"));
    assert_eq!(batch(&journal, [saving(&first), outcome("a")]).await, [true, true]);

    let same_credential = Connection { credential: first.credential, ..connection("third") };
    let bad_change = saving(&second).with(change(&same_credential));
    assert_eq!(batch(&journal, [bad_change, intent("b")]).await, [false, true]);
    let mut bad_event = saving(&second);
    bad_event.events.extend(outcome("a").events);
    assert_eq!(batch(&journal, [bad_event]).await, [false]);

    assert_eq!(database.connections(&acme()).await.unwrap(), (AuthorityVersion(1), vec![first]));
    let expected = ["connection.changed", "call.finished a", "call.allowed b"];
    assert_eq!(history(&database, &acme()).await, expected);
}

async fn a_stale_basis_fails_alone_within_a_batch(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let commits = [
        intent("before").at_version(AuthorityVersion(0)),
        saving(&connection("key")).at_version(AuthorityVersion(0)),
        intent("stale").at_version(AuthorityVersion(0)),
        intent("fresh").at_version(AuthorityVersion(1)),
        outcome("before"),
    ];
    assert_eq!(batch(&journal, commits).await, [true, true, false, true, true]);
    assert_eq!(
        history(&database, &acme()).await,
        ["call.allowed before", "connection.changed", "call.allowed fresh", "call.finished before"]
    );
}

async fn a_basis_is_stale_once_another_process_changes_authority(test_db: &TestDatabase) {
    let (database, ours) = test_db.open_with_journal().await;
    let (_, theirs) = test_db.open_with_journal().await;
    let without_entry = |commit| Commit { events: Vec::new(), ..commit };
    for (version, decision) in [(0, intent("a")), (1, without_entry(intent("b")))] {
        ours.commit(intent(&version.to_string()).at_version(AuthorityVersion(version)))
            .await
            .unwrap();
        // With no entry beside the change, only the version can give it away.
        theirs.commit(without_entry(saving(&connection("key")))).await.unwrap();
        assert_eq!(batch(&ours, [decision.at_version(AuthorityVersion(version))]).await, [false]);
    }
    assert_eq!(history(&database, &acme()).await, ["call.allowed 0", "call.allowed 1"]);
}

async fn a_repeated_outcome_fails_alone_within_a_batch(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    journal.commit(outcome("a")).await.unwrap();
    let commits = [intent("b"), outcome("a"), outcome("b"), outcome("b"), intent("c")];
    assert_eq!(batch(&journal, commits).await, [true, false, true, false, true]);
    assert_eq!(
        history(&database, &acme()).await,
        ["call.finished a", "call.allowed b", "call.finished b", "call.allowed c"]
    );
}

/// Both journals keep eight callers busy until each has had its share, so a starved one fails.
/// Returns how many commits each made.
async fn compete(test_db: &TestDatabase, place_second: fn(Commit) -> Commit) -> [usize; 2] {
    const SHARE: usize = 400;
    let journals = [test_db.open_with_journal().await.1, test_db.open_with_journal().await.1];
    let counts = [Cell::new(0), Cell::new(0)];
    let caller = async |number: usize| {
        let side = number % 2;
        while counts.iter().any(|count| count.get() < SHARE) {
            let call = counts[side].replace(counts[side].get() + 1);
            let commit = intent(&format!("{side}-{call}")).at_version(AuthorityVersion(0));
            let commit = if side == 1 { place_second(commit) } else { commit };
            journals[side].commit(commit).await.unwrap();
        }
    };
    join_all((0..16).map(caller)).await;
    counts.map(Cell::into_inner)
}

async fn two_busy_processes_keep_one_chain_and_neither_starves(test_db: &TestDatabase) {
    let [first, second] = compete(test_db, |commit| commit).await;
    assert_eq!(verified(&test_db.open().await, &acme()).await.len(), first + second);
}

/// On Postgres, the database itself chains most of these.
async fn processes_that_take_turns_keep_one_chain_whatever_their_entries_say(
    test_db: &TestDatabase,
) {
    let (database, ours) = test_db.open_with_journal().await;
    let (_, theirs) = test_db.open_with_journal().await;
    for turn in 0..40 {
        let calls = [r#""index":7,"#, r#"","time":"#, r"é\x00"]
            .map(|text| intent(&format!("{text} {turn}")));
        let journal = if turn % 2 == 0 { &ours } else { &theirs };
        assert_eq!(batch(journal, calls.clone()).await, [true; 3]);
        assert_eq!(batch(&ours, [calls[0].clone()]).await, [false]);
        let stale = intent("stale").at_version(AuthorityVersion(9));
        assert_eq!(batch(&theirs, [stale]).await, [false]);
    }
    assert_eq!(verified(&database, &acme()).await.len(), 120);

    test_db.tamper("DELETE FROM ledger WHERE idx > 100").await;
    let refusal = ours.commit(intent("late")).await.unwrap_err().to_string();
    assert!(refusal.contains("has lost commits"), "{refusal}");
}

async fn a_busy_tenant_does_not_starve_another_process(test_db: &TestDatabase) {
    let [first, second] = compete(test_db, in_globex).await;
    let database = test_db.open().await;
    assert_eq!(verified(&database, &acme()).await.len(), first);
    assert_eq!(verified(&database, &globex()).await.len(), second);
}

async fn of_two_processes_deciding_on_one_version_only_one_wins(test_db: &TestDatabase) {
    let (database, ours) = test_db.open_with_journal().await;
    let (_, theirs) = test_db.open_with_journal().await;
    for version in 0..10 {
        let decision = || [saving(&connection("key")).at_version(AuthorityVersion(version))];
        let (we_won, they_won) = tokio::join!(batch(&ours, decision()), batch(&theirs, decision()));
        assert_ne!(we_won, they_won);
    }
    assert_eq!(verified(&database, &acme()).await.len(), 10);
}

async fn tenants_have_separate_chains_and_versions(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    journal.commit(saving(&connection("key"))).await.unwrap();
    journal.commit(in_globex(intent("b")).at_version(AuthorityVersion(0))).await.unwrap();
    journal.commit(intent("a").at_version(AuthorityVersion(1))).await.unwrap();

    assert_eq!(history(&database, &acme()).await, ["connection.changed", "call.allowed a"]);
    assert_eq!(history(&database, &globex()).await, ["call.allowed b"]);
    assert_eq!(database.version(&acme()).await.unwrap(), AuthorityVersion(1));
    assert_eq!(database.connections(&globex()).await.unwrap(), (AuthorityVersion(0), Vec::new()));
}

async fn a_tenant_cannot_replace_the_connection_of_another(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let key = connection("key");
    journal.commit(saving(&key)).await.unwrap();
    let same_id = Connection { id: key.id, ..connection("other") };
    assert_eq!(batch(&journal, [in_globex(saving(&same_id))]).await, [false]);
    assert_eq!(database.connections(&acme()).await.unwrap().1, [key]);
}

async fn a_commit_goes_ahead_when_its_future_is_dropped(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    assert!(journal.commit(intent("a")).now_or_never().is_none());
    drop(journal);
    eventually("it is written", async || database.size(&acme()).await.unwrap() > 0).await;
    assert_eq!(history(&database, &acme()).await, ["call.allowed a"]);
}

async fn a_full_queue_refuses_calls_and_keeps_room_for_outcomes(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    // Nothing here yields, so the writer takes nothing from the queue meanwhile.
    let fill_with = |commit: fn(&str) -> Commit| {
        let answer = |call: u64| journal.commit(commit(&call.to_string())).now_or_never();
        let (queued, refusal) = (0..100_000).find_map(|call| Some((call, answer(call)?))).unwrap();
        assert_eq!(refusal.unwrap_err().to_string(), "the journal's queue is full");
        queued
    };
    let (intents, outcomes) = (fill_with(intent), fill_with(outcome));
    assert!(0 < intents && intents <= outcomes, "{intents} intents, {outcomes} outcomes");
    journal.commit(in_globex(intent("elsewhere"))).await.unwrap();

    let is_drained = async || database.size(&acme()).await.unwrap() == intents + outcomes;
    eventually("all that was queued is written", is_drained).await;
    journal.commit(intent("afterwards")).await.unwrap();
}

async fn a_ledger_that_lost_its_tail_is_not_extended(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    database.install().await.unwrap();
    batch(&journal, [intent("a"), intent("b"), intent("c")]).await;
    test_db.tamper("DELETE FROM ledger WHERE idx = 2").await;
    for journal in [journal, test_db.open_with_journal().await.1] {
        let refusal = journal.commit(intent("d")).await.unwrap_err().to_string();
        assert!(refusal.contains("doorward restore --in-place"), "{refusal}");
    }
    assert_eq!(history(&test_db.open().await, &acme()).await, ["call.allowed a", "call.allowed b"]);
}

async fn a_ledger_whose_tail_was_rewritten_is_not_extended(test_db: &TestDatabase) {
    for (added, size) in [(1, 2), (2, 5)] {
        let (_, journal) = test_db.open_with_journal().await;
        batch(&journal, ["a", "b"].map(|call| intent(&format!("{call} {added}")))).await;
        test_db.tamper("DELETE FROM ledger WHERE idx = (SELECT max(idx) FROM ledger)").await;
        let (database, newcomer) = test_db.open_with_journal().await;
        for call in 0..added {
            newcomer.commit(intent(&format!("new {call} of {added}"))).await.unwrap();
        }
        let refusal = journal.commit(intent("c")).await.unwrap_err().to_string();
        assert!(refusal.contains("has lost commits"), "{refusal}");
        assert_eq!(database.size(&acme()).await.unwrap(), size);
    }
}
