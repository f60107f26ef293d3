//! Nothing runs unrecorded, and nothing acknowledged is lost.

use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::harness::{Door, Install, Load, Signal, eventually};

#[tokio::test]
async fn when_the_intent_cannot_be_recorded_the_tool_does_not_run() {
    let install = Install::new().await;
    install.brain().write("Plan.md", "wombat");
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    install.database.fail_entries("%").await;
    for door in Door::ALL {
        let reply = agent.through(door).capture("quokka").await;
        reply.assert_refused("ledger_unavailable");
        assert!(!reply.text.contains("receipt was written"), "{}", reply.text);
    }
    assert_eq!(agent.through(Door::Rest).capture("quokka").await.receipt, None);
    agent.read("Plan.md").await.assert_refused("ledger_unavailable");
    install.assert_stored_nowhere("quokka").await;

    install.database.stop_failing().await;
    agent.capture("Text").await.assert_allowed();
}

#[tokio::test]
async fn when_the_outcome_cannot_be_recorded_no_result_leaves() {
    let install = Install::new().await;
    install.brain().write("Plan.md", "wombat");
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    install.database.fail_entries("call.finished").await;
    let reply = agent.read("Plan.md").await;
    reply.assert_refused("outcome_unrecorded");
    assert!(!reply.http.text.contains("wombat"), "{reply:?}");
    assert_eq!(install.entries(reply.receipt()).await[0]["event"], "call.allowed");
}

#[tokio::test]
async fn a_change_of_authority_that_cannot_be_recorded_does_not_happen() {
    let install = Install::new().await;
    install.key("chat").await;
    let before = install.list("connection list").await;

    install.database.fail_entries("%").await;
    assert!(!install.fails("key create other").await.contains("dw_live_"));
    install.fails("connection set chat --zone sovereign").await;
    assert_eq!(install.list("connection list").await, before);
}

#[tokio::test]
async fn every_acknowledged_capture_survives_kill_9() {
    let install = Install::new().await;
    let key = install.key("chat").await;

    for _ in 0..2 {
        let server = install.serve().await;
        let load = Load::start(&server.agent(&key)).await;
        server.stop(Signal::SIGKILL).await;
        load.finish().await.assert_kept_by(&install).await;
    }
    for note in install.brain().notes() {
        assert!(install.brain().read(&note).contains("\nLoad "), "{note} is torn");
    }
    let server = install.serve().await;
    server.agent(&key).capture("Text").await.assert_allowed();
}

#[tokio::test]
async fn a_client_that_hangs_up_cannot_stop_its_call_being_recorded() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let host = server.url().trim_start_matches("http://");
    let body = json!({"content": "Gone before the reply"}).to_string();
    let request = format!(
        "POST /capture HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );

    let mut clients = Vec::new();
    for _ in 0..30 {
        let mut client = TcpStream::connect(host).await.unwrap();
        client.write_all(request.as_bytes()).await.unwrap();
        clients.push(client);
    }
    eventually("a call has run", async || !install.brain().notes().is_empty()).await;
    drop(clients);

    eventually("each intent has its outcome and its note", async || {
        let ledger = install.ledger().await;
        let count = |event| ledger.iter().filter(|entry| entry["event"] == event).count();
        [count("call.allowed"), count("call.finished")] == [install.brain().notes().len(); 2]
    })
    .await;
}
