//! Getting the proof of a call, and checking it with nothing but a key.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{Install, Response, Server, assert_mentions, go_verifier};

async fn fetch(server: &Server, key: &str, id: &str) -> Response {
    server.get(&format!("/receipts/{id}")).header("authorization", &format!("Bearer {key}")).await
}

#[tokio::test]
async fn only_the_connection_that_made_a_call_gets_its_receipt() {
    let install = Install::with("[tenants.acme.brain]").await;
    let (chat, other) = (install.key("chat").await, install.key("other").await);
    let foreign = install.key("chat --tenant acme").await;
    let server = install.serve().await;
    let reply = server.agent(&chat).capture("Heron").await;
    let id = reply.receipt();

    let receipt = fetch(&server, &chat, id).await.json();
    assert_eq!(receipt["entries"].as_array().unwrap().len(), 2);
    let by_command = install.succeeds(&format!("receipt get {id}")).await;
    assert_eq!(serde_json::from_str::<Value>(&by_command).unwrap(), receipt);

    let missing = fetch(&server, &chat, &uuid::Uuid::new_v4().to_string()).await;
    for (key, id) in [(&other, id), (&foreign, id), (&chat, "nonsense"), (&chat, "%ff")] {
        let response = fetch(&server, key, id).await;
        assert_eq!((response.status, &response.text), (404, &missing.text));
    }
    assert_mentions(&install.fails(&format!("receipt get {id} --tenant acme")).await, "no call");
    assert_eq!(server.get(&format!("/receipts/{id}")).await.status, 401);
    install.succeeds("connection revoke chat").await;
    assert_eq!(fetch(&server, &chat, id).await.status, 401);
}

#[tokio::test]
async fn a_receipt_tells_its_story_offline_and_binds_the_arguments() {
    let install = Install::new().await;
    let chat = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&chat);
    let ran = agent.call("capture", json!({"content": "Héron", "title": "A"}));
    let ran = fetch(&server, &chat, ran.await.receipt()).await.text;
    let refused = agent.call("capture", json!({"content": "x", "classification": "confidential"}));
    let refused = fetch(&server, &chat, refused.await.receipt()).await.text;

    let auditor = Install::on_sqlite("not a config");
    let verify = format!("receipt verify receipt --key {}", install.succeeds("ledger key").await);
    auditor.files.write("receipt", &refused);
    assert_mentions(&auditor.succeeds(&verify).await, "refused: confidential_refused");
    auditor.files.write("receipt", format!("\u{feff}{ran}\r\n"));
    let story = auditor.succeeds(&verify).await;
    assert_mentions(&story, "key:chat, from the zone us-nexus, called capture");
    assert_mentions(&story, "ran and succeeded");

    let with_arguments = format!("{verify} --arguments arguments");
    auditor.files.write("arguments", "{ \"title\": \"A\",\r\n \"content\": \"H\\u00e9ron\" }");
    auditor.succeeds(&with_arguments).await;
    auditor.files.write("arguments", r#"{"content":"Heron","title":"A"}"#);
    assert_mentions(&auditor.fails(&with_arguments).await, "did not have the arguments");

    auditor.files.write("receipt", ran.replace("us-nexus", "sovereign"));
    assert_mentions(&auditor.fails(&verify).await, "not in the signed ledger");
    assert!(!auditor.files.path("data").exists());
}

#[tokio::test]
async fn replicas_that_race_to_sign_a_growing_ledger_all_give_receipts() {
    let install = Install::new().await;
    let chat = install.key("chat").await;
    let replicas = [install.serve().await, install.serve().await];
    let fetched = replicas.iter().cycle().take(24).map(async |server| {
        fetch(server, &chat, server.agent(&chat).read("Missing.md").await.receipt()).await.status
    });
    assert_eq!(join_all(fetched).await, [200; 24]);
}

#[tokio::test]
async fn an_entry_edited_in_the_database_gets_no_receipt() {
    let install = Install::new().await;
    install.skip_final_verification();
    let chat = install.key("chat").await;
    let server = install.serve().await;
    let reply = server.agent(&chat).capture("Heron").await;
    let edit = "UPDATE ledger SET line = (SELECT line FROM ledger WHERE event = 'call.allowed')
                WHERE event = 'call.finished'";
    install.database.execute(edit).await;
    assert_eq!(fetch(&server, &chat, reply.receipt()).await.status, 503);
    assert_mentions(&install.fails(&format!("receipt get {}", reply.receipt())).await, "damaged");
}

#[tokio::test]
#[ignore = "needs Go"]
async fn an_independent_verifier_accepts_receipts_from_a_growing_ledger() {
    let install = Install::new().await;
    let (chat, key) = (install.key("chat").await, install.succeeds("ledger key").await);
    let server = install.serve().await;
    let (arguments, mut ids) = (r#"{"content":"Héron"}"#, Vec::new());
    for _ in 0..9 {
        ids.push(server.agent(&chat).capture("Héron").await.receipt().to_owned());
        for id in &ids {
            let receipt = fetch(&server, &chat, id).await.text;
            assert_eq!(
                go_verifier("receipt", &key, &receipt, arguments),
                Ok("verified 2\n".into())
            );
            let edited = receipt.replace("us-nexus", "sovereign");
            assert!(go_verifier("receipt", &key, &edited, arguments).is_err());
        }
    }
}
