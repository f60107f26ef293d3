//! Against a real Gitea, with `git` as the other writer, and a proxy to lose requests and answers.

use std::{
    env, fs,
    os::unix::fs::symlink,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::{body::to_bytes, extract::Request, http::StatusCode, response::IntoResponse};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    net::TcpListener,
    process::Command,
    time::{sleep, timeout},
};

use super::{repository::GiteaRepository, store::GiteaStore};
use crate::adapters::notes::contract::{
    NOTE_BYTES, StoreUnderTest, TIMEOUT, change, content, etag, listed, path, suite, text, write,
};
use crate::domain::primitives::Principal;
use crate::ports::Unavailable;
use crate::ports::notes::{ChangedNotes, NoteStore, NoteWriteError};

const BRANCH: &str = "notes/v1";

struct TestRepository {
    repository: GiteaRepository,
    store: GiteaStore,
    checkout: TempDir,
}

impl StoreUnderTest for TestRepository {
    async fn new() -> Self {
        Self::with_format("sha1").await
    }

    fn store(&self) -> &dyn NoteStore {
        &self.store
    }

    async fn save_outside(&self, path: &str, bytes: &[u8]) {
        self.save(path, bytes);
        self.push().await;
    }
}

impl TestRepository {
    async fn with_format(format: &str) -> Self {
        let (url, token) = (variable("TEST_GITEA_URL"), variable("TEST_GITEA_TOKEN"));
        let name = uuid::Uuid::new_v4().to_string();
        let wanted = json!({"name": name, "private": true, "object_format_name": format});
        let request = reqwest::Client::new().post(format!("{url}/api/v1/user/repos"));
        let made = request.bearer_auth(&token).json(&wanted).send().await.unwrap();
        let made: Value = made.error_for_status().unwrap().json().await.unwrap();
        let repository = GiteaRepository {
            url: url.parse().unwrap(),
            name: made["full_name"].as_str().unwrap().parse().unwrap(),
            branch: BRANCH.parse().unwrap(),
            token: token.clone().into(),
        };
        let store = GiteaStore::new(repository.clone(), NOTE_BYTES);
        let hosted = Self { repository, store, checkout: TempDir::new().unwrap() };
        let remote = made["clone_url"].as_str().unwrap().replace("://", &format!("://{token}@"));
        hosted.git(&format!("init -b {BRANCH} --object-format={format}")).await;
        hosted.git(&format!("remote add origin {remote}")).await;
        hosted
    }

    fn save(&self, path: &str, bytes: &[u8]) {
        let file = self.checkout.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    async fn push(&self) {
        for step in ["add -A", "commit -m Edit", "push origin HEAD"] {
            self.git(step).await;
        }
        // Gitea sends no file until it has learnt, in the background, that there are some.
        let settled = async {
            while self.is_thought_empty().await {
                sleep(Duration::from_millis(50)).await;
            }
        };
        timeout(TIMEOUT, settled).await.unwrap();
    }

    async fn is_thought_empty(&self) -> bool {
        let GiteaRepository { url, name, token, .. } = &self.repository;
        let request = reqwest::Client::new().get(format!("{url}api/v1/repos/{}", name.0));
        let state = request.bearer_auth(token.expose_secret()).send().await.unwrap();
        state.json::<Value>().await.unwrap()["empty"] == true
    }

    async fn log(&self, format: &str) -> String {
        self.git("fetch origin").await;
        self.git(&format!("log origin/{BRANCH} --format={format}")).await
    }

    async fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Owner", "-c", "user.email=owner@example.org"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&self.checkout);
        let output = git.args(arguments.split(' ')).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Answers the first commit with `status`, having passed it on or not. Counts the commits.
    async fn spoil_commit(&mut self, status: StatusCode, passes_on: bool) -> Arc<AtomicUsize> {
        let commits = Arc::new(AtomicUsize::new(0));
        let counter = commits.clone();
        let is_first_commit =
            move |path: &str| path.ends_with("/contents") && counter.fetch_add(1, SeqCst) == 0;
        self.spoil(is_first_commit, status, passes_on).await;
        commits
    }

    async fn spoil(
        &mut self,
        is_chosen: impl Fn(&str) -> bool + Clone + Send + Sync + 'static,
        status: StatusCode,
        passes_on: bool,
    ) {
        let relay = async move |request: Request| {
            let (head, body) = request.into_parts();
            let spoils = is_chosen(head.uri.path());
            if spoils && !passes_on {
                return status.into_response();
            }
            let url = format!("{}{}", variable("TEST_GITEA_URL"), head.uri);
            let request = reqwest::Client::new().request(head.method, url).headers(head.headers);
            let answer = request.body(to_bytes(body, usize::MAX).await.unwrap()).send().await;
            let answer = answer.unwrap();
            let status = if spoils { status } else { answer.status() };
            (status, answer.bytes().await.unwrap()).into_response()
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(relay)).into_future());
        self.store =
            GiteaStore::new(GiteaRepository { url, ..self.repository.clone() }, NOTE_BYTES);
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see scripts/services"))
}

suite!(TestRepository, ignore = "needs Gitea");

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_write_is_one_commit_by_its_principals_and_no_change_is_none() {
    let hosted = TestRepository::new().await;
    let authors = ["a", "b", "a", "b"].map(|name| Principal::of_key(&name.parse().unwrap()));
    let changes = [change("fixes #1.md", None, Some("x")), change("b.md", None, Some("y"))];
    hosted.store.write(&changes, &authors).await.unwrap();
    let same = change("b.md", etag(&hosted, "b.md").await, Some("y"));
    write(&hosted, &[same, change("never.md", None, None)]).await.unwrap();
    assert_eq!(
        hosted.log("%an:%B").await.trim(),
        "key:a:Change 2 notes\n\nCo-authored-by: key:b <key-b@doorward.invalid>"
    );
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn links_and_submodules_are_no_notes_and_are_never_written_over() {
    let hosted = TestRepository::new().await;
    hosted.save("real.md", b"x");

    symlink("real.md", hosted.checkout.path().join("link.md")).unwrap();
    fs::create_dir(hosted.checkout.path().join("module.md")).unwrap();
    hosted
        .git(&format!("update-index --add --cacheinfo 160000,{},module.md", "1".repeat(40)))
        .await;
    hosted.push().await;

    assert_eq!(listed(&hosted).await, ["real.md"]);
    for at in ["link.md", "module.md", "link.md/a.md", "module.md/a.md"] {
        assert_eq!(content(&hosted, at).await, None);
        let refused = write(&hosted, &[change(at, None, Some("x"))]).await;
        assert!(
            matches!(refused, Err(NoteWriteError::Conflict | NoteWriteError::Failed(_))),
            "{at}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_path_that_gitea_cannot_write_is_read_but_never_changed() {
    let hosted = TestRepository::new().await;
    let long = format!("{0}/{0}/a.md", "x".repeat(250));
    for at in ["-a.md", ":a.md", &long] {
        hosted.save_outside(at, b"x").await;
        assert_eq!(content(&hosted, at).await, text("x"));
        let refused = write(&hosted, &[change(at, etag(&hosted, at).await, None)]).await;
        assert!(refused.is_err_and(|why| why.to_string().contains("a path")), "{at}");
    }
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_tree_of_several_pages_is_listed_whole_and_followed_through_pushes() {
    let hosted = TestRepository::new().await;
    (0..1100).for_each(|number| hosted.save(&format!("many/{number}.md"), b"x"));
    hosted.save("kept/deep/a.md", b"a");
    hosted.save_outside("old/deep/b.md", b"b").await;
    assert_eq!(hosted.store.changed().await, ChangedNotes::Anything);
    assert_eq!(listed(&hosted).await.len(), 1102);

    hosted.git("mv old new").await;
    hosted.save_outside("many/999.md", b"y").await;
    let changed = ["many/999.md", "new/deep/b.md", "old/deep/b.md"].map(path);
    assert_eq!(hosted.store.changed().await, ChangedNotes::Notes(changed.into()));
    let afresh = GiteaStore::new(hosted.repository.clone(), NOTE_BYTES);
    assert_eq!(hosted.store.list().await.unwrap(), afresh.list().await.unwrap());
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_commit_whose_answer_is_lost_is_recognised_and_not_sent_again() {
    for (format, status) in
        [("sha1", StatusCode::GATEWAY_TIMEOUT), ("sha256", StatusCode::INTERNAL_SERVER_ERROR)]
    {
        let mut hosted = TestRepository::with_format(format).await;
        hosted.save_outside("old.md", b"x").await;
        let commits = hosted.spoil_commit(status, true).await;
        let delete = change("old.md", etag(&hosted, "old.md").await, None);
        write(&hosted, &[delete, change("é.md", None, Some("café\r\n"))]).await.unwrap();
        assert_eq!((commits.load(SeqCst), listed(&hosted).await), (1, vec!["é.md".to_owned()]));
    }
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_commit_that_may_still_be_under_way_is_uncertain_and_not_sent_again() {
    let mut hosted = TestRepository::new().await;
    let commits = hosted.spoil_commit(StatusCode::GATEWAY_TIMEOUT, false).await;
    let written = write(&hosted, &[change("a.md", None, Some("x"))]).await;
    assert!(matches!(written, Err(NoteWriteError::Uncertain(_))), "{written:?}");
    assert_eq!(commits.load(SeqCst), 1);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_commit_that_lost_to_a_push_is_made_on_the_next_try() {
    let mut hosted = TestRepository::new().await;
    let commits = hosted.spoil_commit(StatusCode::INTERNAL_SERVER_ERROR, false).await;
    write(&hosted, &[change("a.md", None, Some("x"))]).await.unwrap();
    assert_eq!((commits.load(SeqCst), content(&hosted, "a.md").await), (2, text("x")));
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn writers_that_overlap_lose_nothing_of_each_other() {
    let hosted = TestRepository::new().await;
    hosted.save_outside("shared.md", b"x").await;
    let other = GiteaStore::new(hosted.repository.clone(), NOTE_BYTES);
    let race = async |ours, theirs| {
        let (ours, theirs) = ([ours], [theirs]);
        let (ours, theirs) = tokio::join!(write(&hosted, &ours), other.write(&theirs, &[]));
        [ours.is_ok(), theirs.is_ok()]
    };
    let won = race(change("a.md", None, Some("a")), change("b.md", None, Some("b"))).await;
    assert_eq!(won, [true, true]);
    assert_eq!(listed(&hosted).await, ["a.md", "b.md", "shared.md"]);

    let before = etag(&hosted, "shared.md").await;
    let replace = |with| change("shared.md", before.clone(), Some(with));
    let won = race(replace("ours"), replace("theirs")).await;
    let kept = content(&hosted, "shared.md").await;
    assert_eq!(won, [kept == text("ours"), kept == text("theirs")]);
    assert!(won.contains(&true));
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_wrong_setting_is_named_and_never_passes_for_an_empty_brain() {
    let hosted = TestRepository::new().await;
    hosted.save_outside("a.md", b"x").await;
    let right = || hosted.repository.clone();
    for (repository, key) in [
        (GiteaRepository { token: "hunter2".into(), ..right() }, "`brain.token`"),
        (GiteaRepository { name: "owner/missing".parse().unwrap(), ..right() }, "`brain.repo`"),
        (GiteaRepository { branch: "notes/v".parse().unwrap(), ..right() }, "`brain.branch`"),
    ] {
        let Unavailable(why) = GiteaStore::new(repository, NOTE_BYTES).list().await.unwrap_err();
        assert!(why.contains(key) && !why.contains("hunter2"), "{why}");
    }
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_server_with_no_route_for_several_files_is_read_file_by_file() {
    let mut hosted = TestRepository::new().await;
    hosted.save("a b/Café & 100%.md", b"one");
    hosted.save_outside("Two.md", b"two").await;
    hosted.spoil(|path| path.ends_with("/file-contents"), StatusCode::NOT_FOUND, false).await;
    for (path, expected) in [("a b/Café & 100%.md", "one"), ("Two.md", "two")] {
        assert_eq!(content(&hosted, path).await, text(expected));
    }
}
