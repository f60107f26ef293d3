//! Starting for the first time, stopping, and starting again.

use std::{fs, process::Command};

use crate::harness::{Folder, Install, Load, Signal, assert_mentions};

fn first_key(banner: &str) -> Option<&str> {
    regex::Regex::new(r"dw_live_\w+").unwrap().find(banner).map(|key| key.as_str())
}

#[tokio::test]
async fn with_no_config_the_server_prints_all_that_a_first_capture_needs() {
    let mut install = Install::on_sqlite("");
    fs::remove_file(install.files.path("doorward.toml")).unwrap();
    install.set_env("DOORWARD_LISTEN", "127.0.0.1:0");
    let server = install.serve().await;
    // A reply shows that the server is past its banner.
    server.get("/healthz").await;
    let banner = server.stderr();

    assert_mentions(&banner, "claude mcp add");
    assert_mentions(&banner, &format!("{}/mcp", server.url()));
    assert_eq!(server.stdout(), "");

    let reply = server.agent(first_key(&banner).unwrap()).capture("Text").await;
    assert_eq!(reply.result()["principal"], "key:first");
    assert_eq!(reply.result()["zone"], "us-nexus");
    let note = install.files.files().find(|file| file.ends_with(reply.path())).unwrap();
    assert_mentions(&banner, note.ancestors().nth(2).unwrap().to_str().unwrap());
    install.succeeds("ledger verify").await;
}

#[tokio::test]
#[ignore = "needs curl"]
async fn the_curl_command_in_the_banner_captures_a_note_as_pasted() {
    let install = Install::new().await;
    let server = install.serve().await;
    server.get("/healthz").await;
    let banner = server.stderr().replace("\\\n", " ");

    let line = banner.lines().find(|line| line.trim_start().starts_with("curl ")).unwrap();
    let output = Command::new("sh").args(["-c", line]).env("no_proxy", "*").output().unwrap();
    assert_eq!(install.brain().notes().len(), 1, "{output:?}");
}

#[tokio::test]
async fn keys_and_notes_outlive_a_restart_and_the_first_key_is_shown_once() {
    let install = Install::new().await;
    let server = install.serve().await;
    server.get("/healthz").await;
    let key = first_key(&server.stderr()).unwrap().to_owned();
    let path = server.agent(&key).capture("Heron").await.path();
    assert!(server.stop(Signal::SIGINT).await.success());

    let server = install.serve().await;
    assert_eq!(server.agent(&key).await_found("heron").await, [path]);
    assert_eq!(first_key(&server.stderr()), None);
}

#[tokio::test]
async fn a_public_server_with_no_credential_refuses_to_start() {
    let install = Install::with("public_url = 'https://brain.example.org'").await;
    let said = install.fails("serve").await;
    assert_mentions(&said, "key create");
    assert_eq!(first_key(&said), None);
}

#[tokio::test]
async fn sigterm_lets_every_call_in_flight_finish() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let load = Load::start(&server.agent(&key)).await;

    assert!(server.stop(Signal::SIGTERM).await.success());
    let answered = load.finish().await;
    answered.assert_all_allowed();
    answered.assert_kept_by(&install).await;
    let files = Folder::new(install.brain().path("inbox")).files().count();
    assert_eq!(files, answered.0.len(), "a capture ran and was not answered");
}

#[tokio::test]
async fn health_finds_a_running_server_and_a_second_cannot_take_its_port() {
    let install = Install::new().await;
    let server = install.serve().await;
    install.configure(&format!("listen = '{}'", server.url().trim_start_matches("http://")));

    install.succeeds("health").await;
    assert_mentions(&install.fails("serve").await, server.url().trim_start_matches("http://"));
}

#[tokio::test]
async fn health_fails_when_nothing_answers() {
    // Bound and not listening, so that the port refuses connections and stays this test's.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();

    let install = Install::on_sqlite(&format!("listen = '{address}'"));
    assert_mentions(&install.fails("health").await, &address);
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused() {
    let install = Install::new().await;
    install.key("chat").await;
    install.skip_final_verification();
    let from_the_future = "
        INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        SELECT 99990101000000, 'future', success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    install.database.execute(from_the_future).await;

    for command in ["serve", "key create other"] {
        assert_mentions(&install.fails(command).await, "newer");
    }
}
