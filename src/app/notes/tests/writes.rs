//! Writes that meet a rival or a fault.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{HOSTED, SECRET, action, brain_of, call, result};
use crate::app::notes::fakes::FakeBrain;
use crate::domain::tools::Outcome;
use crate::ports::tools::ToolSource;

fn text_at(fake: &FakeBrain, path: &str) -> String {
    String::from_utf8(fake.state().notes[&path.parse().unwrap()].clone()).unwrap()
}

fn keyed_append() -> Value {
    json!({"path": "a.md", "content": "two", "idempotency_key": "k"})
}

#[tokio::test(start_paused = true)]
async fn an_editors_save_between_plan_and_commit_is_not_lost() {
    let (fake, brain) = brain_of(&[("a.md", "one\n")]);
    fake.state().rival_edit = Some(("a.md".parse().unwrap(), "saved\n".into()));
    result(&call(&brain, HOSTED, "brain_append", keyed_append()).await);
    assert_eq!(text_at(&fake, "a.md"), "saved\ntwo");
    assert_eq!(fake.state().texts.values().collect::<Vec<_>>(), ["saved\n"]);
}

#[tokio::test(start_paused = true)]
async fn a_note_that_is_hidden_between_plan_and_commit_is_left_alone() {
    let (fake, brain) = brain_of(&[("a.md", "one\n")]);
    fake.state().rival_edit = Some(("a.md".parse().unwrap(), SECRET.into()));
    assert_eq!(call(&brain, HOSTED, "brain_append", keyed_append()).await.outcome, Outcome::Error);
    assert_eq!(text_at(&fake, "a.md"), SECRET);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_lands_once_wherever_the_archive_failed() {
    for (updates, first, text) in [(0, Outcome::Error, "one\n"), (1, Outcome::Ok, "one\ntwo")] {
        let (fake, brain) = brain_of(&[("a.md", "one\n")]);
        fake.state().archive_lasts = Some(updates);
        assert_eq!(call(&brain, HOSTED, "brain_append", keyed_append()).await.outcome, first);
        assert_eq!(text_at(&fake, "a.md"), text);
        fake.state().archive_lasts = None;
        result(&call(&brain, HOSTED, "brain_append", keyed_append()).await);
        assert_eq!(text_at(&fake, "a.md"), "one\ntwo");
    }
}

#[tokio::test(start_paused = true)]
async fn repeats_that_wait_together_land_once_in_one_commit() {
    let (fake, brain) = brain_of(&[("a.md", "one\n")]);
    let done = join_all((0..3).map(|_| call(&brain, HOSTED, "brain_append", keyed_append()))).await;
    assert!(done.iter().all(|repeat| result(repeat) == result(&done[0])));
    assert_eq!(text_at(&fake, "a.md"), "one\ntwo");
    assert_eq!(fake.state().commits, 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_cannot_tell_a_hidden_note_from_a_deleted_one() {
    let (fake, brain) = brain_of(&[("a.md", "one\n")]);
    let first = call(&brain, HOSTED, "brain_append", keyed_append()).await;
    fake.save("a.md", SECRET);
    assert_eq!(result(&call(&brain, HOSTED, "brain_append", keyed_append()).await), result(&first));
    fake.state().notes.clear();
    assert_eq!(result(&call(&brain, HOSTED, "brain_append", keyed_append()).await), result(&first));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_the_store_refuses_leaves_nothing_in_the_archive() {
    let (fake, brain) = brain_of(&[("a.md", "one\n")]);
    let arguments = json!({"path": "a.md", "to": "readonly/a.md", "idempotency_key": "k"});
    assert_eq!(call(&brain, HOSTED, "brain_move", arguments).await.outcome, Outcome::Error);
    let state = fake.state();
    assert_eq!((state.histories.len(), state.texts.len(), state.results.len()), (0, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn only_the_last_hundred_replaced_revisions_are_kept() {
    let (fake, brain) = brain_of(&[("a.md", "one\n")]);
    let append = || call(&brain, HOSTED, "brain_append", json!({"path": "a.md", "content": "x"}));
    join_all((0..110).map(|_| append())).await;
    let history = call(&brain, HOSTED, "brain_history", json!({"path": "a.md"})).await;
    assert_eq!(result(&history)["revisions"].as_array().unwrap().len(), 101);
    assert_eq!(fake.state().texts.len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_preview_shows_each_change_that_its_caller_may_see_and_makes_none() {
    let notes = [("a.md", "one"), ("b.md", "[[a]]"), ("Clients/c.md", "[[a]]")];
    let (fake, brain) = brain_of(&notes);
    let action = action(HOSTED, "brain_move", &json!({"path": "a.md", "to": "z.md"}));
    let preview = brain.preview(&action).await.notes;
    let shown =
        preview.iter().map(|it| (it.path.as_str(), it.before.as_deref(), it.after.as_deref()));
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [("a.md", Some("one"), Some("one")), ("b.md", Some("[[a]]"), Some("[[z]]"))]
    );
    assert_eq!(preview[0].moved_to.as_deref(), Some("z.md"));
    let state = fake.state();
    assert_eq!((state.commits, state.histories.len()), (0, 0));
}
