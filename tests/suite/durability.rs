//! Nothing runs unrecorded, and nothing acknowledged is lost.

use std::time::Duration;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::harness::{
    Answer, Database, Door, FakeUpstream, Install, Load, Mounted, Signal, assert_mentions,
    eventually,
};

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
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("files_write", &upstream.config("files")).await;
    upstream.answer("write", Answer::Hold);
    let (host, key) = (mounted.server.url().trim_start_matches("http://"), &mounted.key);
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "files_write"}});
    let request = format!(
        "POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{call}",
        call.to_string().len()
    );

    let mut clients = Vec::new();
    for _ in 0..30 {
        let mut client = TcpStream::connect(host).await.unwrap();
        client.write_all(request.as_bytes()).await.unwrap();
        clients.push(client);
    }
    upstream.await_holding(30).await;
    for mut client in clients {
        client.shutdown().await.unwrap();
        // The server closes its side once it has given the request up.
        assert_eq!(client.read(&mut [0]).await.unwrap_or(0), 0);
    }
    assert!(mounted.events("call.finished").await.is_empty());
    upstream.answer("write", Answer::Echo);

    eventually("each intent has its outcome", async || {
        mounted.events("call.finished").await.iter().filter(|it| it["outcome"] == "ok").count()
            == 30
    })
    .await;
    assert_eq!([mounted.events("call.allowed").await.len(), upstream.calls().len()], [30, 30]);
}

#[tokio::test]
async fn an_outcome_is_retried_and_until_then_the_intent_names_its_notes() {
    let install = Install::new().await;
    install.brain().write("Plan.md", "wombat");
    install.brain().write("Index.md", "[[Plan]]");
    let key = install.key("chat --trust 100").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    agent.await_found("wombat").await;
    let about = async |note: &str| install.succeeds(&format!("ledger export --note {note}")).await;

    install.database.fail_entries("call.finished").await;
    let (moved, captured) = tokio::join!(
        agent.call("brain_move", json!({"path": "Plan.md", "to": "Old.md"})),
        agent.call("capture", json!({"content": "Milk", "folder": "Zoo"})),
    );
    let new = install.brain().notes().pop().unwrap();
    let changed = [("Old.md", &moved), ("Index.md", &moved), (&new, &captured)];
    for (note, reply) in changed {
        reply.assert_refused("outcome_unrecorded");
        assert_mentions(&about(note).await, reply.receipt());
    }

    install.database.stop_failing().await;
    for (note, _) in changed {
        eventually("it is recorded", async || about(note).await.contains(r#""outcome":"ok""#))
            .await;
        assert_eq!(about(note).await.lines().count(), 1);
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_connection_that_drops_as_an_outcome_commits_loses_nothing() {
    let install = Install::on(Database::postgres().await, "");
    let key = install.key("chat").await;
    let server = install.serve().await;
    let drop_once = "CREATE SEQUENCE tries;
        CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
            IF nextval(''tries'') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
            RETURN NEW; END';
        CREATE TRIGGER fault BEFORE INSERT ON ledger
            FOR EACH ROW WHEN (NEW.event = 'call.finished') EXECUTE FUNCTION fault()";
    install.database.execute(drop_once).await;

    let path = server.agent(&key).capture("Milk").await.path();
    assert_mentions(
        &install.succeeds(&format!("ledger export --note {path}")).await,
        "call.finished",
    );
}

/// Takes the database back to before a revocation, behind the back of a running server.
async fn lose_a_revocation(is_seen_by_the_writer: bool) {
    let install = Install::new().await;
    let (key, revoked) = (install.key("chat").await, install.key("old").await);
    let server = install.serve().await;
    let tables = ["ledger", "connections", "tenants"];
    let save = tables.map(|table| format!("CREATE TABLE saved_{table} AS SELECT * FROM {table}"));
    server.agent(&key).capture("Before").await.assert_allowed();
    install.database.execute(&save.join(";")).await;
    install.succeeds("connection revoke old").await;
    match is_seen_by_the_writer {
        true => server.agent(&key).capture("Lost").await.assert_allowed(),
        // Nothing shows when the server has had its next look, which it takes each second.
        false => tokio::time::sleep(Duration::from_secs(5)).await,
    }
    let put_back =
        tables.map(|it| format!("DELETE FROM {it}; INSERT INTO {it} SELECT * FROM saved_{it}"));
    install.database.execute(&format!("BEGIN; {}; COMMIT", put_back.join(";"))).await;

    if is_seen_by_the_writer {
        server.agent(&revoked).capture("Text").await.assert_refused("ledger_unavailable");
    }
    eventually("it is not ready", async || server.get("/readyz").await.status == 503).await;
    assert_eq!(server.agent(&revoked).rpc("tools/list", json!({})).await.status, 503);
    assert_mentions(&server.stderr(), "doorward restore --in-place");
    server.stop(Signal::SIGKILL).await;
    for command in ["serve", "check", "key create new", "ledger checkpoint"] {
        assert_mentions(&install.fails(command).await, "doorward restore --in-place");
    }

    install.succeeds("restore --in-place").await;
    install.serve().await.agent(&key).capture("After").await.assert_allowed();
}

#[tokio::test]
async fn after_commits_are_lost_nothing_is_served_until_a_restore() {
    lose_a_revocation(true).await;
}

#[tokio::test]
async fn an_idle_server_notices_the_loss_of_what_a_command_wrote() {
    lose_a_revocation(false).await;
}
