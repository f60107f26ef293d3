//! A brain in a Gitea repository.

use futures_util::future::join_all;
use serde_json::json;

use crate::harness::{GiteaRepository, Install, assert_mentions, each};

async fn install_on(repository: &GiteaRepository) -> (Install, String) {
    let mut install = Install::with(&repository.config()).await;
    install.set_env("GITEA_TOKEN", &repository.token);
    install.set_env("DOORWARD_LOG", "debug");
    let key = install.key("chat").await;
    (install, key)
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn concurrent_captures_share_commits_and_are_in_gitea_once_acknowledged() {
    let repository = GiteaRepository::new().await;
    let (install, key) = install_on(&repository).await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    let texts: Vec<_> = (0..16).map(|number| format!("Thought {number}.")).collect();
    let replies = join_all(texts.iter().map(|text| agent.capture(text))).await;
    for (text, reply) in texts.iter().zip(replies) {
        assert_mentions(&repository.read(&reply.path()).await, text);
    }
    let authors = repository.authors().await;
    assert!(authors.len() < texts.len() && authors.iter().all(|name| name == "key:chat"));
    assert_mentions(&install.succeeds("check").await, "16 notes");
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn concurrent_appends_all_land_from_one_replica_or_two() {
    for replicas in [1, 2] {
        let repository = GiteaRepository::new().await;
        repository.write("Log.md", "# Log\n").await;
        let (install, key) = install_on(&repository).await;
        let servers = join_all((0..replicas).map(|_| install.serve())).await;

        let mut lines: Vec<_> = (0..30).map(|number| format!("Line {number:02}")).collect();
        let appends = lines.iter().zip(servers.iter().cycle()).map(async |(line, server)| {
            let arguments = json!({"path": "Log.md", "content": line});
            server.agent(&key).call("brain_append", arguments).await.assert_allowed();
        });
        join_all(appends).await;

        let log = repository.read("Log.md").await;
        let mut landed: Vec<_> = log.lines().filter(|line| !line.is_empty()).collect();
        landed.sort_unstable();
        lines.insert(0, "# Log".to_owned());
        assert_eq!(landed, lines);
    }
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_move_and_its_rewritten_links_are_one_commit() {
    let repository = GiteaRepository::new().await;
    repository.write("Plan.md", "Repot the ferns").await;
    repository.write("Index.md", "See [[Plan]]\r\n").await;
    let (install, key) = install_on(&repository).await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    agent.await_found("ferns").await;

    let arguments = json!({"path": "Plan.md", "to": "Garden/Ferns.md"});
    agent.call("brain_move", arguments).await.assert_allowed();
    assert_mentions(&repository.read("Index.md").await, "Ferns]]\r\n");
    let listed = install.list("brain list --as chat").await;
    assert_eq!(each(&listed, "path"), ["Garden/Ferns.md", "Index.md"]);
    assert_eq!(repository.authors().await, ["key:chat", "owner", "owner"]);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn the_index_follows_others_commits_and_a_raised_label_holds_at_once() {
    let repository = GiteaRepository::new().await;
    let (install, key) = install_on(&repository).await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    assert!(agent.find("quokka").await.is_empty());

    repository.write("Zoo/Quokka.md", "It feeds at dusk").await;
    assert_eq!(agent.await_found("quokka").await, ["Zoo/Quokka.md"]);
    assert_eq!(agent.read("Zoo/Quokka.md").await.result()["content"], "It feeds at dusk");

    repository.write("Zoo/Quokka.md", "---\nclassification: confidential\n---\nDusk").await;
    assert!(agent.read("Zoo/Quokka.md").await.is_error);
    assert!(agent.find("quokka").await.is_empty());
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn with_gitea_down_the_server_starts_and_a_write_fails_whole_until_it_is_back() {
    let mut repository = GiteaRepository::new().await;
    repository.write("Plan.md", "Repot the ferns").await;
    let (install, key) = install_on(&repository).await;
    repository.cut().await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    for _ in 0..2 {
        let failed = agent.capture("Lost thought").await;
        assert!(failed.is_error);
        assert_mentions(&failed.text, "nothing was changed");
        assert!(agent.read("Plan.md").await.is_error);
        assert_mentions(&install.fails("check").await, "Gitea cannot be reached");

        repository.resume();
        assert_eq!(agent.await_found("ferns").await, ["Plan.md"]);
        agent.capture("Kept thought").await.assert_allowed();
        repository.cut().await;
    }
    assert_eq!(repository.authors().await, ["key:chat", "key:chat", "owner"]);
    install.assert_stored_nowhere(&repository.token).await;
}

#[tokio::test]
async fn an_incomplete_or_shared_repository_stops_the_start() {
    let gitea = |table: &str, rest: &str| format!("[{table}]\nstore = 'gitea'\n{rest}\n");
    let whole = "url = 'http://127.0.0.1:1'\nrepo = 'me/notes'\ntoken = 'hunter2'";
    let respelt = whole.replace(":1", ":1/").replace("notes", "Notes.git") + "\nbranch = 'main'";
    for (config, saying) in [
        (gitea("brain", whole) + &gitea("tenants.acme.brain", &respelt), "same repository"),
        (format!("[brain]\n{whole}"), "`brain.store`"),
        (gitea("brain", &whole.replace("//", "//me:hunter2@")), "`brain.url`"),
        (gitea("brain", &whole.replace("me/", "")), "`brain.repo`"),
        (gitea("brain", &whole.replace("token", "# token")), "`brain.token`"),
        (gitea("brain", &format!("{whole}\nbranch = '../x'")), "`brain.branch`"),
    ] {
        let install = Install::with(&config).await;
        install.skip_final_verification();
        let said = install.fails("serve").await;
        assert_mentions(&said, saying);
        assert!(!said.contains("hunter2"), "{said}");
    }
}
