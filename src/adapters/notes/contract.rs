//! What every [`NoteStore`] must do. A store's tests implement [`StoreUnderTest`] and call [`suite`].

use std::time::Duration;

use crate::domain::notes::NoteContent;
use crate::domain::primitives::{NotePath, Principal};
use crate::ports::notes::{ChangedNotes, Etag, FileContent, NoteChange, NoteStore, NoteWriteError};

pub const NOTE_BYTES: usize = 4096;
/// Generous, yet shorter than a store's period, so that only a noticed edit passes.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// An empty store with the limit [`NOTE_BYTES`], and a way to edit behind its back.
pub trait StoreUnderTest {
    async fn new() -> Self;
    fn store(&self) -> &dyn NoteStore;
    async fn save_outside(&self, path: &str, bytes: &[u8]);
}

macro_rules! suite {
    ($subject:ty $(, $attribute:meta)?) => {
        $crate::adapters::notes::contract::suite!(@each $subject, [$($attribute)?]:
            notes_come_back_byte_for_byte_in_the_order_asked,
            a_note_is_replaced_or_deleted_only_given_its_current_stamp,
            a_name_is_never_read_as_a_pattern,
            one_conflict_stops_every_change_of_a_write,
            of_racing_creations_exactly_one_wins,
            only_markdown_outside_dot_paths_counts,
            a_note_that_is_not_text_or_too_large_says_so,
            attachments_and_settings_are_read_and_are_no_notes,
            it_is_quiet_only_while_it_has_nothing_to_report,
            a_reader_never_sees_part_of_a_note,
            an_outside_edit_is_reported_and_changes_the_stamp
        );
    };
    (@each $subject:ty, $attribute:tt: $($case:ident),*) => {$(
        $crate::adapters::notes::contract::suite!(@one $subject, $attribute: $case);
    )*};
    (@one $subject:ty, [$($attribute:meta)?]: $case:ident) => {
        #[tokio::test]
        $(#[$attribute])?
        async fn $case() {
            use $crate::adapters::notes::contract;
            contract::$case(&<$subject as contract::StoreUnderTest>::new().await).await;
        }
    };
}
pub(in crate::adapters) use suite;

pub fn path(text: &str) -> NotePath {
    text.parse().unwrap()
}

pub fn change(at: &str, expected: Option<Etag>, text: Option<&str>) -> NoteChange {
    NoteChange { path: path(at), expected, bytes: text.map(Vec::from), modified: None }
}

pub async fn write(
    subject: &impl StoreUnderTest,
    changes: &[NoteChange],
) -> Result<(), NoteWriteError> {
    subject.store().write(changes, &[Principal::server()]).await
}

pub async fn content(subject: &impl StoreUnderTest, at: &str) -> Option<NoteContent> {
    subject.store().read(&[path(at)]).await.unwrap().remove(0).map(|note| note.content)
}

pub async fn etag(subject: &impl StoreUnderTest, at: &str) -> Option<Etag> {
    subject.store().read(&[path(at)]).await.unwrap().remove(0).map(|note| note.etag)
}

pub async fn listed(subject: &impl StoreUnderTest) -> Vec<String> {
    let notes = subject.store().list().await.unwrap();
    let mut paths: Vec<_> = notes.iter().map(|(path, _)| path.to_string()).collect();
    paths.sort();
    paths
}

pub fn text(text: &str) -> Option<NoteContent> {
    Some(NoteContent::Text(text.to_owned()))
}

pub async fn notes_come_back_byte_for_byte_in_the_order_asked(subject: &impl StoreUnderTest) {
    let (deep, odd) = ("Été/a b/#1 100%?.md", "\u{feff}a\r\n\0🦀");
    write(subject, &[change(deep, None, Some(odd)), change("b.md", None, Some(""))]).await.unwrap();
    let read = subject.store().read(&["b.md", "no/c.md", deep].map(path)).await.unwrap();
    let contents: Vec<_> = read.iter().cloned().map(|note| note.map(|note| note.content)).collect();
    assert_eq!(contents, [text(""), None, text(odd)]);
    let list = subject.store().list().await.unwrap();
    assert!(list.len() == 2 && list.contains(&(path(deep), read[2].clone().unwrap().etag)));
}

pub async fn a_note_is_replaced_or_deleted_only_given_its_current_stamp(
    subject: &impl StoreUnderTest,
) {
    write(subject, &[change("a.md", None, Some("one"))]).await.unwrap();
    let first = etag(subject, "a.md").await;
    write(subject, &[change("a.md", first.clone(), Some("two"))]).await.unwrap();
    for (expected, new) in [(None, Some("x")), (first.clone(), Some("x")), (first, None)] {
        let refused = write(subject, &[change("a.md", expected, new)]).await;
        assert!(matches!(refused, Err(NoteWriteError::Conflict)), "{refused:?}");
    }
    assert_eq!(content(subject, "a.md").await, text("two"));
    write(subject, &[change("a.md", etag(subject, "a.md").await, None)]).await.unwrap();
    assert!(listed(subject).await.is_empty());
}

pub async fn a_name_is_never_read_as_a_pattern(subject: &impl StoreUnderTest) {
    let names = ["*.md", "[a].md", "b/:a.md", " a.md"];
    subject.save_outside("a.md", b"kept").await;
    for new in [Some("one"), Some("two"), None] {
        let mut changes = Vec::new();
        for name in names {
            changes.push(change(name, etag(subject, name).await, new));
        }
        write(subject, &changes).await.unwrap();
        for name in names {
            assert_eq!(content(subject, name).await, new.and_then(text), "{name}");
        }
    }
    assert_eq!(content(subject, "a.md").await, text("kept"));
}

pub async fn one_conflict_stops_every_change_of_a_write(subject: &impl StoreUnderTest) {
    subject.save_outside("taken.md", b"mine").await;
    let changes = [change("new.md", None, Some("a")), change("taken.md", None, Some("b"))];
    assert!(matches!(write(subject, &changes).await, Err(NoteWriteError::Conflict)));
    assert_eq!(listed(subject).await, ["taken.md"]);
}

pub async fn of_racing_creations_exactly_one_wins(subject: &impl StoreUnderTest) {
    let racers = (0..8).map(|racer| async move {
        let own = racer.to_string();
        write(subject, &[change("new/a.md", None, Some(&own))]).await.ok().map(|()| own)
    });
    let winners: Vec<_> =
        futures_util::future::join_all(racers).await.into_iter().flatten().collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(content(subject, "new/a.md").await, text(&winners[0]));
}

pub async fn only_markdown_outside_dot_paths_counts(subject: &impl StoreUnderTest) {
    for file in ["A.MD", "b.txt", ".c.md", ".obsidian/d.md", "e/.trash/f.md", "g.md/h.md"] {
        subject.save_outside(file, b"x").await;
    }
    assert_eq!(listed(subject).await, ["A.MD", "g.md/h.md"]);
    assert_eq!(content(subject, "g.md").await, None);
    assert_eq!(content(subject, "A.MD/below.md").await, None);
}

pub async fn a_note_that_is_not_text_or_too_large_says_so(subject: &impl StoreUnderTest) {
    subject.save_outside("latin.md", b"caf\xe9").await;
    subject.save_outside("full.md", &[b'a'; NOTE_BYTES]).await;
    subject.save_outside("over.md", &[b'a'; NOTE_BYTES + 1]).await;
    assert_eq!(content(subject, "latin.md").await, Some(NoteContent::NotUtf8));
    assert_eq!(content(subject, "full.md").await, text(&"a".repeat(NOTE_BYTES)));
    assert_eq!(content(subject, "over.md").await, Some(NoteContent::TooLarge));
}

pub async fn a_reader_never_sees_part_of_a_note(subject: &impl StoreUnderTest) {
    let versions = ["a", "b"].map(|letter| letter.repeat(NOTE_BYTES));
    write(subject, &[change("a.md", None, Some(&versions[0]))]).await.unwrap();
    let writing = async {
        for version in versions.iter().cycle().take(10) {
            let replace = change("a.md", etag(subject, "a.md").await, Some(version));
            write(subject, &[replace]).await.unwrap();
        }
    };
    let reading = async {
        loop {
            let seen = content(subject, "a.md").await;
            assert!(versions.iter().any(|version| seen == text(version)));
        }
    };
    tokio::select! { () = writing => {}, () = reading => {} }
}

pub async fn an_outside_edit_is_reported_and_changes_the_stamp(subject: &impl StoreUnderTest) {
    subject.save_outside("a/b.md", b"one").await;
    let before = etag(subject, "a/b.md").await;
    subject.store().changed().await;
    subject.save_outside("a/b.md", b"other").await;
    let changed = tokio::time::timeout(TIMEOUT, subject.store().changed()).await.unwrap();
    assert!([ChangedNotes::Anything, ChangedNotes::Notes(vec![path("a/b.md")])].contains(&changed));
    assert_ne!(etag(subject, "a/b.md").await, before);
}

pub async fn attachments_and_settings_are_read_and_are_no_notes(subject: &impl StoreUnderTest) {
    let ([settings, ..], store) = (NotePath::of_settings(), subject.store());
    for (at, bytes) in [("a/b.PNG", b"\x89P".as_slice()), ("LICENSE", b""), (".trash/c.png", b"")] {
        subject.save_outside(at, bytes).await;
    }
    for version in ["{}", "{ }"] {
        subject.save_outside(settings.as_str(), version.as_bytes()).await;
        let read = store.read(std::slice::from_ref(&settings)).await.unwrap().remove(0);
        assert_eq!(read.map(|it| it.content), text(version));
    }
    let picture = NotePath::of_attachment("a/b.PNG").unwrap();
    assert_eq!(store.list_attachments().await.unwrap(), std::slice::from_ref(&picture));
    assert_eq!(store.list().await.unwrap(), []);
    for (limit, expected) in [(2, FileContent::Bytes(b"\x89P".into())), (1, FileContent::TooLarge)]
    {
        assert_eq!(store.read_attachment(&picture, limit).await.unwrap(), Some(expected));
    }
}

pub async fn it_is_quiet_only_while_it_has_nothing_to_report(subject: &impl StoreUnderTest) {
    let store = subject.store();
    let becomes = async |is_quiet| {
        while store.is_quiet().await.unwrap() != is_quiet {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    subject.save_outside("a.md", b"one").await;
    store.changed().await;
    assert!(!store.is_quiet().await.unwrap());
    tokio::select! {
        () = async { loop { store.changed().await; } } => {}
        quiet = tokio::time::timeout(TIMEOUT, becomes(true)) => quiet.unwrap(),
    }
    subject.save_outside("a.md", b"other").await;
    tokio::time::timeout(TIMEOUT, becomes(false)).await.unwrap();
}
