//! Random calls on a small brain, so that they keep meeting the same notes.

use std::sync::atomic::Ordering::Relaxed;
use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::TestRunner};
use serde_json::{Value, json};

use super::{
    HOSTED, SOVEREIGN, TOOLS, action, action_of, policy, result, run, settle, start, start_with,
};
use crate::app::notes::fake_models::FakeModels;
use crate::app::notes::fakes::FakeBrain;
use crate::app::notes::*;
use crate::domain::access::{Classification, FolderAccess};
use crate::domain::identity::{Connection, Human};
use crate::domain::notes::{ChangeSelection, NotePolicy};
use crate::domain::primitives::NotePath;
use crate::domain::testing::fixtures;
use crate::domain::tools::policy::Risk;
use crate::domain::tools::{Outcome, Tool};
use crate::ports::notes::NoteChangeReview;
use crate::ports::store::MockJournal;
use crate::ports::tools::ToolSource;

const PATHS: [&str; 6] = ["a.md", "b.md", "B.md", "Notes/a.md", "Notes/c.md", "Clients/d.md"];
const HIDDEN_PATHS: [&str; 4] = ["c.md", "Notes/b.md", "Notes/A.md", "Clients/a.md"];
/// Besides the notes: the daily note is `Notes/c.md`, and its template is hidden.
const FILES: [(&str, &str); 5] = [
    ("p.png", "a picture"),
    ("Notes/q.pdf", "a page"),
    ("Notes/m.canvas", r#"{"nodes": [{"file": "a.md"}, {"text": "[[b]]"}]}"#),
    ("Notes/n.base", r#"filters: 'file.hasLink("a")'"#),
    (
        ".obsidian/daily-notes.json",
        r#"{"folder": "Notes", "format": "[c]", "template": "Clients/a"}"#,
    ),
];
/// The first is hidden by its folder, and the others by a link from a hidden note.
const HIDDEN_FILES: [(&str, &str); 4] = [
    ("Clients/q.pdf", "a hidden page"),
    ("Notes/x/p.png", "a hidden picture"),
    ("Notes/h.png", "a hidden picture"),
    ("Notes/h.canvas", r#"{"nodes": [{"file": "a.md"}]}"#),
];
const LINKS_TO_HIDDEN_FILES: &str = "![[x/p.png]] <img src=h.png> [[h.canvas]]\n\n";
const LABELS: [&str; 3] = ["public", "internal", "confidential"];
const PIECES: [&str; 15] = [
    "---\n",
    "---\r\n",
    "\u{feff}",
    "classification",
    ": public\n",
    "classification: public\n",
    "classification: confidential\n",
    "broken: [\n",
    "# Tape\n",
    "tape disk #x\n",
    "[[a]] [[b]] [[Nick]]\n",
    "[c](c.md) [[Notes/b]]\n",
    "- [ ] tape #y 📅 2027-01-01\n",
    "- [x] disk ![](p.png)\n",
    "status: open\n",
];

#[derive(Debug, Clone)]
struct Step {
    tool: &'static str,
    arguments: Value,
    /// Which of the revisions that the caller is shown to pass, counted from the newest.
    revision: Option<usize>,
}

fn text() -> impl Strategy<Value = String> {
    let pieces = || vec(select(&PIECES), 0..5).prop_map(|pieces| pieces.concat());
    let labelled = (select(&LABELS), pieces())
        .prop_map(|(label, body)| format!("---\nclassification: {label}\n---\n{body}"));
    prop_oneof![pieces(), labelled]
}

fn step(paths: Vec<&'static str>) -> impl Strategy<Value = Step> {
    let paths = (select(paths.clone()), select(paths));
    let words = (text(), select(&PIECES), option::of(select(&LABELS)));
    (0..28, paths, words, 0..3usize, option::weighted(0.2, "[ab]")).prop_map(
        |(kind, (path, to), (text, piece, label), nth, key)| {
            let put = json!({"path": path, "content": text, "classification": label});
            let relabel = json!({"path": path, "set": {"Classification": label}});
            let unlabel = json!({"path": path, "unset": ["classification"]});
            let folder = path.rsplit_once('/').map(|(folder, _)| folder);
            let (name, tags) = (path.trim_end_matches(".md"), ["y"].repeat(nth % 2));
            let filter = json!({"classification": {"not": label}});
            let files = ["p.png", "x/p.png", "h.png", "q.pdf", "Clients/q.pdf", "m.canvas", "h.canvas"];
            let (tool, mut arguments, revision) = match kind {
                0 => ("brain_write", put, None),
                1 => ("brain_write", put, Some(0)),
                2 => ("brain_append", json!({"path": path, "content": text}), None),
                3 | 4 => ("brain_edit", json!({"path": path, "old": piece, "new": text}), None),
                5 => ("brain_set_properties", relabel, None),
                6 => ("brain_set_properties", unlabel, None),
                7 | 8 => ("brain_move", json!({"path": path, "to": to}), None),
                9 => ("brain_delete", json!({"path": path}), None),
                10 => ("brain_restore", json!({"path": path}), Some(nth)),
                11 => ("capture", json!({"content": text, "folder": folder}), None),
                12 => ("brain_read", json!({"path": path}), nth.checked_sub(1)),
                13 => ("brain_links", json!({"path": path}), None),
                14 => ("brain_history", json!({"path": path}), None),
                15 => ("brain_list", json!({"folder": folder, "limit": nth + 1}), None),
                16 => ("brain_query", json!({"query": "tape disk", "limit": nth + 1}), None),
                17 => ("brain_query", json!({"query": "tape", "where": filter}), None),
                18 => ("brain_list", json!({"where": filter, "tags": tags, "properties": ["classification"]}), None),
                19 => ("brain_tasks", json!({"folder": folder, "tags": tags, "limit": nth + 1}), None),
                20 => ("brain_outline", json!({"folder": folder, "limit": 4 * nth + 1}), None),
                21 => ("brain_outline", json!({"path": ([path, name, "Nick"][nth])}), None),
                22 => ("brain_read", json!({"path": ([name, "Nick", "[[b#Tape]]"][nth])}), None),
                23 => ("brain_read_many", json!({"paths": [path, to, name]}), None),
                24 => ("brain_attachment", json!({"path": (files[(text.len() + nth) % files.len()])}), None),
                25 => ("brain_daily", json!({"append": (nth > 0).then_some(text)}), None),
                26 => ("brain_edit", json!({"path": path, "section": "Tape", "new": text}), None),
                _ => ("brain_move", json!({"path": (["Notes", "Notes/x", "New"][nth]), "to": (["New", "Notes/y", "Notes/x"][nth])}), None),
            };
            if kind <= 11 {
                arguments["idempotency_key"] = json!(key);
            } else if (13..=21).contains(&kind) {
                arguments["up_to"] = json!(label);
            }
            Step { tool, arguments, revision }
        },
    )
}

/// The first two are hosted, and the others sovereign.
fn caller(number: usize) -> Connection {
    let mut connection = fixtures::connection(&format!("agent{number}"));
    connection.zone = if number < 2 { HOSTED } else { SOVEREIGN }.parse().unwrap();
    match number {
        1 => connection.folders = FolderAccess::new(vec!["Notes".parse().unwrap()], vec![]),
        2 => connection.write_floor = Classification::Internal,
        _ => {}
    }
    connection
}

impl Step {
    /// It runs whatever the assessment says, as the brain must also be safe on its own.
    async fn take(&self, brain: &Brain, caller: &Connection) -> (String, Outcome) {
        let mut arguments = self.arguments.clone();
        if let Some(nth) = self.revision {
            let asked = json!({"path": arguments["path"]});
            let history = run(brain, &action_of(caller.clone(), "brain_history", &asked)).await;
            let shown = (history.outcome == Outcome::Ok).then(|| &result(&history)["revisions"]);
            let found = shown.and_then(|shown| shown.get(nth)).map(|old| old["revision"].clone());
            arguments["revision"] = found.unwrap_or("0".repeat(64).into());
        }
        let action = action_of(caller.clone(), self.tool, &arguments);
        let (effects, execution) =
            (brain.predict_effects(&action).await, run(brain, &action).await);
        (format!("{effects:?} {execution:?}"), execution.outcome)
    }

    fn creates_at(&self, path: &NotePath) -> bool {
        let place = match (self.tool, self.revision) {
            ("brain_move", _) => "to",
            ("brain_write", None) | ("brain_restore", _) => "path",
            _ => return false,
        };
        self.arguments[place].as_str().is_some_and(|own| own.eq_ignore_ascii_case(path.as_str()))
    }
}

/// Runs `case` on each input, and then requires that each of `tools` succeeded in some case.
fn check<T: std::fmt::Debug>(
    inputs: impl Strategy<Value = T>,
    tools: impl Fn(&Tool) -> bool,
    case: impl AsyncFn(T, &mut BTreeSet<&'static str>),
) {
    let succeeded = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(fixtures::seeded(100)).run(&inputs, |input| {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        runtime.block_on(case(input, &mut succeeded.borrow_mut()));
        Ok(())
    });
    outcome.unwrap();
    for tool in TOOLS.iter().filter(|tool| tools(tool)) {
        assert!(succeeded.borrow().contains(tool.name.as_str()), "{} never succeeded", tool.name);
    }
}

fn notes(fake: &FakeBrain, policy: &NotePolicy) -> BTreeMap<NotePath, (String, Classification)> {
    let read = |(path, bytes): (NotePath, Vec<u8>)| {
        let note = policy.classify(path.clone(), bytes.into());
        (path, (note.text().unwrap_or_default().to_owned(), note.classification))
    };
    fake.state().notes.clone().into_iter().filter(|(path, _)| path.is_note()).map(read).collect()
}

/// Each text gets a mark of its own, by which it is followed through moves, deletions and restores.
#[test]
fn no_sequence_of_writes_lowers_a_classification() {
    let steps = vec((0..4usize, step(PATHS.to_vec())), 1..30);
    let inputs = (select(&Classification::ALL), vec(text(), PATHS.len() - 1), steps);
    check(
        inputs,
        |_| true,
        async |(default_classification, texts, steps), succeeded| {
            let policy = NotePolicy { default_classification, ..policy(&["Clients"]) };
            let fake = Arc::new(FakeBrain::default());
            let mut highest = BTreeMap::new();
            let mut marked = |text: &str| {
                let mark = format!("mark{}z", highest.len());
                highest.insert(mark.clone(), Classification::Public);
                format!("{text}\n{mark}")
            };
            for (path, text) in PATHS.iter().filter(|path| **path != "B.md").zip(texts) {
                fake.save(path, marked(&text));
            }
            let mut steps = steps;
            for content in
                steps.iter_mut().filter_map(|(_, step)| step.arguments.get_mut("content"))
            {
                *content = marked(content.as_str().unwrap()).into();
            }
            FILES.iter().for_each(|(path, text)| fake.save(path, *text));
            let brain = start_with(&fake, policy.clone());

            for (number, step) in steps {
                let before = notes(&fake, &policy);
                for (mark, level) in &mut highest {
                    let holders = before.values().filter(|(text, _)| text.contains(mark));
                    *level = holders.map(|(_, level)| *level).fold(*level, Ord::max);
                }
                let (answer, outcome) = step.take(&brain, &caller(number)).await;
                succeeded.extend((outcome == Outcome::Ok).then_some(step.tool));
                for (path, (text, level)) in notes(&fake, &policy) {
                    let inherited = highest.iter().filter(|(mark, _)| text.contains(*mark));
                    let inherited = inherited.map(|(_, level)| *level).max();
                    let replaced = before.get(&path).map(|(_, level)| *level);
                    assert!(Some(level) >= inherited.max(replaced), "{step:?} lowered {path}");
                }
                let caller = fixtures::caller(caller(number));
                for (mark, _) in highest.iter().filter(|(_, level)| !caller.may_hold(**level)) {
                    assert!(!answer.contains(mark), "{step:?} showed {answer}");
                }
            }
        },
    );
}

/// Creating a note where a hidden one lies is left out, as that is known to show the path is taken.
/// So are captures, whose paths are random and meet no note.
#[test]
fn hidden_notes_change_nothing_that_a_lower_caller_sees() {
    let opening = select(vec![
        b"---\nclassification: confidential\naliases: [Nick, a, b]\n---\n".as_slice(),
        b"---\nclassification: secret\n---\n",
        b"\xff",
    ]);
    let hidden = vec((opening, text(), any::<bool>()), HIDDEN_PATHS.len());
    let steps = vec((0..2usize, step([&PATHS[..], &HIDDEN_PATHS].concat())), 1..30);
    let inputs = (vec(option::weighted(0.8, text()), PATHS.len()), hidden, steps);
    check(
        inputs,
        |tool| tool.name != "capture",
        async |(texts, hidden, steps), succeeded| {
            let [bare, full] = [(); 2].map(|()| Arc::new(FakeBrain::default()));
            for (path, text) in
                PATHS.iter().zip(texts).filter_map(|(path, text)| Some((path, text?)))
            {
                bare.save(path, text.clone());
                full.save(path, text);
            }
            for (path, (opening, text, _)) in HIDDEN_PATHS.iter().zip(&hidden) {
                full.save(
                    path,
                    [opening, LINKS_TO_HIDDEN_FILES.as_bytes(), text.as_bytes()].concat(),
                );
            }
            HIDDEN_FILES.iter().for_each(|(path, text)| full.save(path, *text));
            for fake in [&bare, &full] {
                FILES.iter().for_each(|(path, text)| fake.save(path, *text));
                // A note that cannot be read may link to any attachment, and so hides them all.
                if hidden.iter().any(|(opening, ..)| opening == b"\xff") {
                    fake.save("Unreadable.md", b"\xff");
                }
            }
            let [without, with] = [&bare, &full].map(|fake| start(fake, &["Clients"]));
            for (path, _) in HIDDEN_PATHS.iter().zip(hidden).filter(|(_, (.., is_gone))| *is_gone) {
                run(&with, &action(SOVEREIGN, "brain_delete", &json!({"path": path}))).await;
            }
            settle(&bare).await;
            settle(&full).await;
            let mut secrets = full.state().notes.clone();
            secrets.retain(|path, _| !bare.state().notes.contains_key(path));

            for (number, step) in steps {
                if step.tool == "capture" || secrets.keys().any(|path| step.creates_at(path)) {
                    continue;
                }
                let expected = step.take(&without, &caller(number)).await;
                assert_eq!(step.take(&with, &caller(number)).await, expected, "{step:?}");
                succeeded.extend((expected.1 == Outcome::Ok).then_some(step.tool));
            }
            secrets.extend(bare.state().notes.clone());
            assert_eq!(full.state().notes, secrets);
        },
    );
}

#[test]
fn any_changes_are_undone_to_the_same_bytes_and_so_is_the_undo() {
    let inputs = (vec(text(), PATHS.len()), vec(step(PATHS.to_vec()), 1..40));
    let tools = |tool: &Tool| tool.policy.risk != Risk::Read;
    check(inputs, tools, async |(texts, steps), succeeded| {
        let fake = Arc::new(FakeBrain::default());
        PATHS.iter().zip(texts).for_each(|(path, text)| fake.save(path, text));
        FILES.iter().for_each(|(path, text)| fake.save(path, *text));
        let (brain, before) = (start(&fake, &["Clients"]), fake.state().notes.clone());
        for step in steps {
            succeeded.extend(
                (step.take(&brain, &caller(3)).await.1 == Outcome::Ok).then_some(step.tool),
            );
        }
        let (after, mut journal) = (fake.state().notes.clone(), MockJournal::new());
        journal.expect_commit().returning(|_| Ok(()));
        let owner = Human::at_command_line(Default::default());
        let undo =
            async |selection| brain.undo(selection, i64::MAX, &owner, &journal).await.unwrap().0;

        let id = undo(ChangeSelection::Since(caller(3).id, fixtures::now())).await;
        assert_eq!(fake.state().notes, before);
        undo(ChangeSelection::OfUndo(id)).await;
        assert_eq!(fake.state().notes, after);
    });
}

/// The model fails from some point on, so that notes are pending, and the hidden ones share passages with them.
#[test]
fn hidden_notes_change_no_search_in_any_mode() {
    const WORDS: [&str; 8] =
        ["tape ", "taper ", "tapir ", "disk ", "dusk ", "ADR-7 ", "\n# Tape\n", "\n## Desk\n"];
    let text = || vec(select(&WORDS), 0..6).prop_map(|words| words.concat());
    let query = select(vec!["tape", "tap", "tapr", "dask", "tape dusky", "ADR-7", "tapir disk"]);
    let searches =
        vec((query, select(vec!["hybrid", "words", "meaning"]), 1..5usize, 0..2usize), 8);
    let inputs = (vec(text(), 6), vec(text(), 1..70), 0..6usize, searches);
    check(
        inputs,
        |tool| tool.name == "brain_query",
        async |(texts, hidden, embedded, searches), succeeded| {
            let mut answers = Vec::new();
            for hidden in [Vec::new(), [hidden, texts.clone()].concat()] {
                let (fake, models) =
                    (Arc::new(FakeBrain::default()), Arc::new(FakeModels::default()));
                fake.state().models = Some(models.clone());
                hidden
                    .iter()
                    .enumerate()
                    .for_each(|(at, text)| fake.save(&format!("Clients/{at}/a.md"), text.clone()));
                let brain = start(&fake, &["Clients"]);
                for (at, text) in texts.iter().enumerate() {
                    models.fails_on_passages.store(at >= embedded, Relaxed);
                    fake.save(&format!("{}/{at}/a.md", ["Notes", "Other"][at % 2]), text.clone());
                    settle(&fake).await;
                }
                for (query, mode, limit, number) in &searches {
                    let arguments = json!({"query": query, "mode": mode, "limit": limit});
                    let found =
                        run(&brain, &action_of(caller(*number), "brain_query", &arguments)).await;
                    answers.push(result(&found).clone());
                }
            }
            let (without, with) = answers.split_at(searches.len());
            assert_eq!(without, with);
            succeeded.extend(
                with.iter()
                    .any(|it| it["pending"] != 0 && it["results"] != json!([]))
                    .then_some("brain_query"),
            );
        },
    );
}
