use std::{collections::HashMap, sync::Arc};

use super::commits::{acme, globex};
use super::test_database::TestDatabase;
use crate::domain::notes::search::Vector;
use crate::domain::notes::search::{IndexToken, IndexedNoteId, TermWeight};
use crate::domain::primitives::Digest;
use crate::domain::primitives::NotePath;
use crate::domain::testing::fixtures::now;
use crate::ports::notes::{IndexEntry, NoteIndex};

on_both_databases! {
    a_note_is_replaced_whole_and_gets_a_later_number,
    a_removed_note_leaves_no_trace,
    a_tenant_finds_and_changes_only_its_own_notes,
    paths_come_in_the_order_asked_for,
    a_prefix_finds_a_tenants_longer_terms_and_a_whole_term_only_itself,
    vectors_belong_to_one_tenant_and_model_and_go_when_unused,
    a_token_in_any_script_matches_only_itself,
    a_path_keeps_its_quotes_and_emoji,
    a_note_with_300_000_tokens_is_found_once_by_each,
    two_processes_may_index_the_same_notes_at_once,
}

const NOTHING: [&str; 0] = [];

fn token(term: &str) -> IndexToken {
    IndexToken::term(term, TermWeight::Mentioned)
}

fn path(text: &str) -> NotePath {
    text.parse().unwrap()
}

/// The terms are also the note's etag.
fn note(at: &str, terms: &str) -> IndexEntry {
    let tokens = terms.split_whitespace().map(token).collect();
    IndexEntry {
        summary: Default::default(),
        path: path(at),
        etag: terms.to_owned(),
        modified: now(),
        tokens,
        passages: Vec::new(),
    }
}

async fn indexed(test_db: &TestDatabase, notes: Vec<IndexEntry>) -> Arc<dyn NoteIndex> {
    let index = test_db.open().await.note_index(&acme());
    index.update(notes, Vec::new()).await.unwrap();
    index
}

async fn numbers(index: &Arc<dyn NoteIndex>, term: &str) -> Vec<IndexedNoteId> {
    index.postings(vec![token(term)]).await.unwrap().remove(&token(term)).unwrap_or_default()
}

async fn paths(index: &Arc<dyn NoteIndex>, numbers: &[IndexedNoteId]) -> Vec<NotePath> {
    index.paths(numbers).await.unwrap().into_iter().map(|(_, path)| path).collect()
}

async fn found(index: &Arc<dyn NoteIndex>, term: &str) -> Vec<String> {
    let numbers = numbers(index, term).await;
    let mut paths = paths(index, &numbers).await;
    assert_eq!(paths.len(), numbers.len(), "a posting outlived its note");
    paths.sort();
    paths.iter().map(NotePath::to_string).collect()
}

async fn a_note_is_replaced_whole_and_gets_a_later_number(test_db: &TestDatabase) {
    let index = indexed(test_db, vec![note("a.md", "tape"), note("b.md", "tape old")]).await;
    let before = numbers(&index, "old").await;
    index.update(vec![note("b.md", "tape new")], Vec::new()).await.unwrap();

    assert_eq!(found(&index, "tape").await, ["a.md", "b.md"]);
    assert_eq!(found(&index, "old").await, NOTHING);
    assert!(numbers(&index, "new").await > before);
    let etags = [(path("a.md"), "tape".to_owned()), (path("b.md"), "tape new".to_owned())];
    assert_eq!(index.etags().await.unwrap(), HashMap::from(etags));
}

async fn a_removed_note_leaves_no_trace(test_db: &TestDatabase) {
    let index = indexed(test_db, vec![note("a.md", "tape"), note("A.md", "tape disk")]).await;
    let removed = numbers(&index, "disk").await;
    index.update(vec![note("empty.md", "")], vec![path("A.md"), path("never.md")]).await.unwrap();

    assert_eq!(found(&index, "tape").await, ["a.md"]);
    assert_eq!(index.paths(&removed).await.unwrap(), []);
    let etags = [(path("a.md"), "tape".to_owned()), (path("empty.md"), String::new())];
    assert_eq!(index.etags().await.unwrap(), HashMap::from(etags));
}

async fn a_tenant_finds_and_changes_only_its_own_notes(test_db: &TestDatabase) {
    let ours = indexed(test_db, vec![note("a.md", "tape secret"), note("b.md", "tape")]).await;
    let theirs = test_db.open().await.note_index(&globex());
    theirs.update(vec![note("a.md", "tape")], vec![path("b.md")]).await.unwrap();

    assert_eq!(found(&ours, "tape").await, ["a.md", "b.md"]);
    assert_eq!(found(&theirs, "tape").await, ["a.md"]);
    assert_eq!(found(&theirs, "secret").await, NOTHING);
    assert_eq!(theirs.paths(&numbers(&ours, "tape").await).await.unwrap(), []);
    assert_eq!(theirs.etags().await.unwrap(), HashMap::from([(path("a.md"), "tape".to_owned())]));
}

async fn paths_come_in_the_order_asked_for(test_db: &TestDatabase) {
    let order = ["7", "11", "0", "3", "10", "1", "9", "2", "8", "4", "6", "5"];
    let notes = (0..12).map(|name| note(&format!("{name}.md"), &name.to_string()));
    let index = indexed(test_db, notes.collect()).await;
    let postings = index.postings(order.map(token).to_vec()).await.unwrap();
    let mut wanted = order.map(|name| postings[&token(name)][0]).to_vec();
    wanted.insert(3, IndexedNoteId::MAX);

    assert_eq!(paths(&index, &wanted).await, order.map(|name| path(&format!("{name}.md"))));
    assert_eq!(index.paths(&[]).await.unwrap(), []);
    assert!(index.postings(Vec::new()).await.unwrap().is_empty());
}

async fn a_token_in_any_script_matches_only_itself(test_db: &TestDatabase) {
    let terms =
        ["東", "東京", "𠮷", "한국", "ไทย", "привет", "naïve", "naive", "naiv", "1e3", "or"];
    let index = indexed(test_db, terms.map(|term| note(&format!("{term}.md"), term)).into()).await;
    for term in terms {
        assert_eq!(found(&index, term).await, [format!("{term}.md")]);
    }
}

async fn a_path_keeps_its_quotes_and_emoji(test_db: &TestDatabase) {
    let paths =
        ["\"q\" it's.md", "100% _$1; --.md", "[1, {}].md", "e\u{301}.md", "é.md", "🚪/👩‍💻.md"];
    let index = indexed(test_db, paths.map(|path| note(path, "tape")).into()).await;
    assert_eq!(found(&index, "tape").await, paths);
    index.update(Vec::new(), paths.map(path).into()).await.unwrap();
    assert_eq!(index.etags().await.unwrap(), HashMap::new());
}

async fn a_note_with_300_000_tokens_is_found_once_by_each(test_db: &TestDatabase) {
    let terms = (0..300_000).chain([0]).map(|number| token(&format!("w{number}")));
    let index =
        indexed(test_db, vec![IndexEntry { tokens: terms.collect(), ..note("a.md", "") }]).await;
    for term in ["w0", "w1999", "w2000", "w150000", "w299999"] {
        assert_eq!(found(&index, term).await, ["a.md"]);
    }
    index.update(Vec::new(), vec![path("a.md")]).await.unwrap();
    assert_eq!(found(&index, "w150000").await, NOTHING);
}

async fn two_processes_may_index_the_same_notes_at_once(test_db: &TestDatabase) {
    let keep_indexing = async |paths: [&str; 2], terms| {
        let index = indexed(test_db, Vec::new()).await;
        for _ in 0..20 {
            index.update(paths.map(|path| note(path, terms)).into(), Vec::new()).await.unwrap();
        }
        index
    };
    let (index, _) = tokio::join!(
        keep_indexing(["a.md", "b.md"], "tape ours"),
        keep_indexing(["b.md", "a.md"], "tape theirs")
    );
    assert_eq!(found(&index, "tape").await, ["a.md", "b.md"]);
    let mut shares = [found(&index, "ours").await.len(), found(&index, "theirs").await.len()];
    shares.sort_unstable();
    assert_eq!(shares, [0, 2]);
}

async fn a_prefix_finds_a_tenants_longer_terms_and_a_whole_term_only_itself(
    test_db: &TestDatabase,
) {
    let index = indexed(
        test_db,
        vec![note("a.md", "tap"), note("b.md", "tape tapir"), note("c.md", "ёлка")],
    )
    .await;
    test_db
        .open()
        .await
        .note_index(&globex())
        .update(vec![note("d.md", "tap")], Vec::new())
        .await
        .unwrap();
    let mut absent =
        Vec::from_iter((0..4000).map(|at| IndexToken::any_weight_of(&format!("no{at}"))));
    absent.push(IndexToken::terms_starting("ёл"));

    for (prefixes, count) in [
        (vec![IndexToken::terms_starting("tap")], 2),
        (vec![IndexToken::any_weight_of("tap")], 1),
        (absent, 1),
    ] {
        assert_eq!(index.having_prefix(prefixes).await.unwrap().len(), count);
    }
}

async fn vectors_belong_to_one_tenant_and_model_and_go_when_unused(test_db: &TestDatabase) {
    let (database, passages) = (test_db.open().await, ["1", "2"].map(|it| it.parse().unwrap()));
    let index =
        indexed(test_db, vec![IndexEntry { passages: passages.into(), ..note("a.md", "tape") }])
            .await;
    assert_eq!(
        index.passages(0, 9).await.unwrap(),
        [(numbers(&index, "tape").await[0], passages.into())]
    );
    let stores = [(acme(), "new"), (acme(), "old"), (globex(), "old")]
        .map(|(tenant, model)| database.vector_store(&tenant, Digest::of(model)));
    let vectors = passages.map(|it| (it, Vector::new(&[0.0, -1.0, 0.5])));
    for store in stores.iter().chain(&stores) {
        store.put(&vectors).await.unwrap();
    }

    stores[0].keep_only(&[passages[0]].into()).await.unwrap();

    for (store, kept) in stores.iter().zip([1, 0, 2]) {
        assert_eq!(
            store.get(&passages).await.unwrap(),
            vectors.iter().take(kept).cloned().collect()
        );
    }
}
