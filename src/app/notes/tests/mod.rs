mod properties;
mod writes;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::backends::EmbeddingBackends;
use super::{
    backends::BrainBackends, brain::Brain, fakes::FakeBrain, mount_checked_store::MountCheckedStore,
};
use crate::domain::access::Classification;
use crate::domain::decision::Permit;
use crate::domain::identity::Connection;
use crate::domain::notes::NotePolicy;
use crate::domain::primitives::{DigestKey, TenantName};
use crate::domain::testing::fixtures;
use crate::domain::tools::{Action, Arguments, Outcome, Tool, ToolExecutionResult, ToolOutput};
use crate::ports::tools::ToolSource;

const HOSTED: &str = "us-nexus";
const SOVEREIGN: &str = "sovereign";
const SECRET: &str = "---\nclassification: confidential\n---\ntape";

static TOOLS: LazyLock<Vec<Arc<Tool>>> = LazyLock::new(|| {
    Brain::tools(&Default::default(), true).unwrap().into_iter().map(Arc::new).collect()
});

fn policy(confidential_folders: &[&str]) -> NotePolicy {
    NotePolicy {
        confidential_tags: Vec::new(),
        attachments: true,
        secrets: None,
        default_classification: Classification::Internal,
        confidential_folders: confidential_folders.iter().map(|f| f.parse().unwrap()).collect(),
        note_bytes: 4096,
        displaced: Default::default(),
    }
}

fn start(fake: &Arc<FakeBrain>, confidential_folders: &[&str]) -> Arc<Brain> {
    start_with(fake, policy(confidential_folders))
}

fn start_with(fake: &Arc<FakeBrain>, policy: NotePolicy) -> Arc<Brain> {
    let models = fake.state().models.clone();
    let brain = Brain::new(BrainBackends {
        tenant: TenantName::default(),
        configured: policy,
        guard: Default::default(),
        store: MountCheckedStore::new(fake.clone(), fake.clone(), Default::default()),
        index: fake.clone(),
        index_changed: Default::default(),
        embedding: models.clone().map(|it| EmbeddingBackends {
            embedder: it.clone(),
            clearance: Classification::Confidential,
            vectors: it,
        }),
        reranker: models.map(|it| it as _),
        pdf_reader: fake.clone(),
        time_zone: jiff::tz::TimeZone::UTC,
        leases: fake.clone(),
        archive: fake.clone(),
        clock: fake.clone(),
        key: DigestKey::new(&[1; 32]),
    });
    tokio::spawn(brain.clone().follow());
    brain
}

fn brain_of(notes: &[(&str, &str)]) -> (Arc<FakeBrain>, Arc<Brain>) {
    let fake = Arc::new(FakeBrain::default());
    notes.iter().for_each(|(path, text)| fake.save(path, *text));
    (fake.clone(), start(&fake, &["Clients"]))
}

fn action(zone: &str, tool: &str, arguments: &Value) -> Action {
    let mut connection = fixtures::connection("agent");
    connection.zone = zone.parse().unwrap();
    action_of(connection, tool, arguments)
}

fn action_of(connection: Connection, tool: &str, arguments: &Value) -> Action {
    let tool = TOOLS.iter().find(|known| known.name == tool).unwrap();
    let arguments = Arguments::new(fixtures::json(&arguments.to_string()));
    tool.schema.check(arguments.json()).unwrap();
    Action::new(fixtures::caller(connection), tool.clone(), arguments.into())
}

async fn run(brain: &Brain, action: &Action) -> ToolExecutionResult {
    brain
        .execute(&Permit::unchecked(action.clone()))
        .await
        .unwrap_or_else(|failure| brain.explain(failure))
}

/// Also checks that a result fits its tool's output schema.
async fn call(brain: &Brain, zone: &str, tool: &str, arguments: Value) -> ToolExecutionResult {
    let action = action(zone, tool, &arguments);
    let execution = run(brain, &action).await;
    if let ToolOutput::Structured(result) | ToolOutput::WithContent(result, _) = &execution.output {
        let listing: Value = serde_json::from_str(action.tool.listing.get()).unwrap();
        assert!(jsonschema::is_valid(&listing["outputSchema"], result), "{result}");
    }
    execution
}

fn result(execution: &ToolExecutionResult) -> &Value {
    let ToolOutput::Structured(result) = &execution.output else { panic!("{execution:?}") };
    result
}

async fn find(brain: &Brain, zone: &str, arguments: Value) -> Vec<String> {
    let found = call(brain, zone, "brain_query", arguments).await;
    let touched: Vec<_> = found.notes.iter().map(|(path, _)| path.to_string()).collect();
    let shown = result(&found)["results"].as_array().unwrap().iter().map(|hit| &hit["path"]);
    assert_eq!(shown.collect::<Vec<_>>(), touched.iter().collect::<Vec<_>>());
    touched
}

fn tape() -> Value {
    json!({"query": "tape"})
}

/// The clock is paused, so this returns once the indexer has nothing left to do.
async fn settle(fake: &FakeBrain) {
    fake.edited.notify_one();
    tokio::time::sleep(Duration::from_secs(60)).await;
}

#[tokio::test(start_paused = true)]
async fn a_capture_is_found_and_read_as_soon_as_it_is_acknowledged() {
    let (fake, brain) = brain_of(&[]);
    settle(&fake).await;
    let saved = call(&brain, HOSTED, "capture", json!({"content": "Backups go to tape"})).await;
    let path = result(&saved)["path"].as_str().unwrap();
    assert_eq!(find(&brain, HOSTED, tape()).await, [path]);
    let read = call(&brain, HOSTED, "brain_read", json!({"path": path})).await;
    assert!(result(&read)["content"].as_str().unwrap().ends_with("---\nBackups go to tape"));
    assert_eq!(read.notes, saved.notes);
}

#[tokio::test(start_paused = true)]
async fn assessing_gives_the_classification_however_it_is_asked_and_writes_nothing() {
    let (fake, brain) = brain_of(&[]);
    for arguments in [
        json!({"content": "a", "classification": "CONFIDENTIAL"}),
        json!({"content": SECRET, "classification": "public"}),
        json!({"content": "a", "folder": "clients/x", "zone": SOVEREIGN}),
    ] {
        let effects = brain.predict_effects(&action(HOSTED, "capture", &arguments)).await.unwrap();
        assert_eq!(effects.writes, Some(Classification::Confidential));
    }
    assert!(
        brain
            .predict_effects(&action(HOSTED, "brain_read", &json!({"path": "../a.md"})))
            .await
            .is_err()
    );
    assert!(fake.state().notes.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_hidden_note_reads_exactly_as_a_missing_one() {
    let (fake, brain) = brain_of(&[]);
    for mut arguments in [json!({}), json!({"section": "x"}), json!({"revision": "0".repeat(64)})] {
        arguments["path"] = "a.md".into();
        fake.state().notes.clear();
        let missing = call(&brain, HOSTED, "brain_read", arguments.clone()).await;
        for bytes in [SECRET.as_bytes(), b"\xff"] {
            fake.save("a.md", bytes);
            let hidden = call(&brain, HOSTED, "brain_read", arguments.clone()).await;
            assert_eq!(format!("{hidden:?}"), format!("{missing:?}"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_can_be_narrowed_to_a_section_lines_and_the_current_revision() {
    let (fake, brain) = brain_of(&[("a.md", "# A\r\n## B\r\none\r\ntwo\r\n## C\r\n")]);
    let whole = call(&brain, HOSTED, "brain_read", json!({"path": "a.md"})).await;
    let revision = &result(&whole)["revision"];
    let narrow =
        json!({"path": "a.md", "section": "b", "offset": 2, "limit": 5, "revision": revision});
    let part = call(&brain, HOSTED, "brain_read", narrow.clone()).await;
    assert_eq!(result(&part)["content"], "two\r\n");
    fake.save("a.md", "## B\n");
    assert_eq!(call(&brain, HOSTED, "brain_read", narrow).await.outcome, Outcome::Error);
}

#[tokio::test(start_paused = true)]
async fn results_are_filled_past_notes_that_were_hidden_or_deleted_since_indexing() {
    let (fake, brain) = brain_of(&[("a.md", "tape"), ("b.md", "tape"), ("tape.md", "tape")]);
    (0..40).for_each(|at| fake.save(&format!("tape {at}.md"), "tape"));
    settle(&fake).await;
    (0..40).for_each(|at| fake.save(&format!("tape {at}.md"), SECRET));
    fake.state().notes.remove(&"tape.md".parse().unwrap());
    assert_eq!(find(&brain, HOSTED, json!({"query": "tape", "limit": 2})).await, ["b.md", "a.md"]);
    assert_eq!(find(&brain, SOVEREIGN, tape()).await.len(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_query_keeps_to_its_folder_and_tags() {
    let (_, brain) = brain_of(&[("a/1.md", "tape #x"), ("a/2.md", "tape"), ("b.md", "tape #x")]);
    let narrow = json!({"query": "tape", "folder": "A", "tags": ["x"]});
    assert_eq!(find(&brain, HOSTED, narrow).await, ["a/1.md"]);
}

#[tokio::test(start_paused = true)]
async fn a_note_that_is_indexed_anew_during_a_query_is_still_found() {
    let (fake, brain) = brain_of(&[("a.md", "tape")]);
    fake.state().renumber_after_postings = true;
    assert_eq!(find(&brain, HOSTED, tape()).await, ["a.md"]);
}

#[tokio::test(start_paused = true)]
async fn waiting_writes_share_a_lease_and_one_that_fails_fails_alone() {
    let (fake, brain) = brain_of(&[]);
    let captures = ["a", "readonly", "b", "flaky"]
        .map(|folder| call(&brain, HOSTED, "capture", json!({"content": "x", "folder": folder})));
    let outcomes: Vec<_> = join_all(captures).await.iter().map(|done| done.outcome).collect();
    assert_eq!(outcomes, [Outcome::Ok, Outcome::Error, Outcome::Ok, Outcome::Unknown]);
    let state = fake.state();
    assert_eq!((state.leases_taken, state.notes.len()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_under_a_lost_lease() {
    let (fake, brain) = brain_of(&[]);
    fake.state().lease_is_lost = true;
    let refused = call(&brain, HOSTED, "capture", json!({"content": "x"})).await;
    assert!(refused.outcome == Outcome::Error && fake.state().notes.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_capture_outlives_a_failing_index_and_is_found_once_it_is_back() {
    let (fake, brain) = brain_of(&[]);
    fake.state().index_is_down = true;
    let saved = call(&brain, HOSTED, "capture", json!({"content": "tape"})).await;
    assert_eq!(call(&brain, HOSTED, "brain_query", tape()).await.outcome, Outcome::Error);
    fake.state().index_is_down = false;
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert_eq!(find(&brain, HOSTED, tape()).await, [result(&saved)["path"].as_str().unwrap()]);
}

#[tokio::test(start_paused = true)]
async fn bad_notes_do_not_stop_the_others_and_outside_edits_are_followed() {
    let (fake, brain) = brain_of(&[("indigestible.md", "tape"), ("z.md", "---\na: [\n---\ntape")]);
    fake.save("latin.md", b"tape \xe9");
    assert_eq!(find(&brain, HOSTED, tape()).await, ["z.md"]);
    fake.state().notes.clear();
    fake.save("new.md", "tape");
    settle(&fake).await;
    assert_eq!(find(&brain, HOSTED, tape()).await, ["new.md"]);
    assert_eq!(fake.state().entries.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_restart_indexes_again_only_if_the_policy_changed() {
    let (fake, brain) = brain_of(&[("Clients/a.md", "tape")]);
    assert!(find(&brain, HOSTED, tape()).await.is_empty());
    assert!(find(&start(&fake, &["Clients"]), HOSTED, tape()).await.is_empty());
    assert_eq!(fake.state().entries_put, 1);
    assert_eq!(find(&start(&fake, &[]), HOSTED, tape()).await, ["Clients/a.md"]);
}

#[tokio::test(start_paused = true)]
async fn a_capture_is_indexed_again_only_if_it_changed_before_the_store_reported_it() {
    let (fake, brain) = brain_of(&[]);
    settle(&fake).await;
    let mut paths = Vec::new();
    for content in ["kept", "edited"] {
        let saved = call(&brain, HOSTED, "capture", json!({"content": content})).await;
        paths.push(saved.notes[0].0.clone());
    }
    fake.save(paths[1].as_str(), "tape");
    fake.state().reported = Some(paths.clone());
    settle(&fake).await;
    assert_eq!(fake.state().entries_put, 3);
    assert_eq!(find(&brain, HOSTED, tape()).await, [paths[1].as_str()]);
}

#[tokio::test(start_paused = true)]
async fn an_untitled_capture_is_shown_under_its_opening_words() {
    let long = format!("tape {}", "and more ".repeat(20));
    for (content, title) in [
        ("\nBackups go to tape.\rWeekly.", "Backups go to tape."),
        ("## Tape\nWeekly.", "Tape"),
        (&long, "tape and more and more and more and more and more and…"),
    ] {
        let (_, brain) = brain_of(&[]);
        call(&brain, HOSTED, "capture", json!({"content": content})).await;
        let found = call(&brain, HOSTED, "brain_query", tape()).await;
        assert_eq!(result(&found)["results"][0]["title"], title);
    }
    let (_, brain) = brain_of(&[("2026-01-01-team-meeting.md", "tape")]);
    let found = call(&brain, HOSTED, "brain_query", tape()).await;
    assert_eq!(result(&found)["results"][0]["title"], "2026-01-01-team-meeting");
}

#[tokio::test(start_paused = true)]
async fn a_capture_cannot_take_a_note_for_its_folder() {
    let (_, brain) = brain_of(&[]);
    for folder in ["Plan.md", "a/Plan.MD/b", "Plan.md."] {
        let capture = action(HOSTED, "capture", &json!({"content": "a", "folder": folder}));
        assert!(
            brain.predict_effects(&capture).await.unwrap_err().0.contains("`folder`"),
            "{folder}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_note_in_utf16_is_hidden_even_without_a_byte_order_mark() {
    let (fake, brain) = brain_of(&[]);
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        fake.save("a.md", SECRET.encode_utf16().flat_map(encode).collect::<Vec<_>>());
        let read = call(&brain, HOSTED, "brain_read", json!({"path": "a.md"})).await;
        assert_eq!(read.outcome, Outcome::Error);
    }
}
