//! Credentials, and changes to them while the server runs.

use serde_json::json;

use crate::harness::{Door, Install, Load, Signal, assert_mentions, each, eventually};

const TOKEN: &str = "6f1c0b7e9a2d4c58b3e7f0a1d9c24e86";

#[tokio::test]
async fn a_key_is_shown_once_and_stored_only_as_a_hash() {
    let mut install = Install::new().await;
    install.set_env("DOORWARD_LOG", "debug");
    let key = install.key("chat --trust 70").await;
    assert!(key.starts_with("dw_live_") && !key.contains(char::is_whitespace), "{key:?}");
    let server = install.serve().await;
    server.agent(&key).capture("Text").await.assert_allowed();

    let listed = install.list("connection list").await;
    assert_eq!(each(&listed, "principal"), ["key:chat"]);
    assert_eq!((&listed[0]["zone"], &listed[0]["trust"]), (&json!("us-nexus"), &json!(70)));

    // The output of `key create`.
    std::fs::remove_file(install.files.path("logs/0.out")).unwrap();
    install.assert_stored_nowhere(key.trim_start_matches("dw_live_")).await;
}

#[tokio::test]
async fn a_revoked_key_is_refused_from_the_next_request() {
    let install = Install::new().await;
    let server = install.serve().await;

    for (name, door) in ["a", "b", "c"].into_iter().zip(Door::ALL) {
        let agent = server.agent(&install.key(name).await).through(door);
        agent.capture("Text").await.assert_allowed();
        install.succeeds(&format!("connection revoke {name}")).await;
        assert_eq!(agent.capture("quokka").await.http.status, 401);
    }
    let lister = server.agent(&install.key("lister").await);
    assert!(!lister.tools().await.is_empty());
    install.succeeds("connection revoke lister").await;
    assert_eq!(lister.rpc("tools/list", json!({})).await.status, 401);

    assert_eq!(install.ledger().await.pop().unwrap()["event"], "connection.revoked");
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
async fn a_key_stops_working_when_it_expires() {
    let install = Install::new().await;
    let (lasting, brief) =
        (install.key("a --expires 90d").await, install.key("b --expires 1s").await);
    let server = install.serve().await;

    let is_refused = async || server.agent(&brief).rpc("tools/list", json!({})).await.status == 401;
    eventually("the key expires", is_refused).await;
    server.agent(&lasting).capture("Text").await.assert_allowed();
    assert_eq!(each(&install.list("connection list").await, "standing"), ["live", "expired"]);
}

#[tokio::test]
async fn a_change_of_zone_or_write_floor_holds_from_the_next_request() {
    let install = Install::with("[zones]\neu-cloud = 'internal'").await;
    let key = install.key("laptop --zone sovereign").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    let public = json!({"content": "The merger", "classification": "public"});
    assert_eq!(agent.call("capture", public.clone()).await.result()["classification"], "public");

    install.succeeds("connection set laptop --write-floor confidential").await;
    let raised = agent.call("capture", public.clone()).await;
    assert_eq!(raised.result()["classification"], "confidential");

    install.succeeds("connection set laptop --zone eu-cloud").await;
    assert!(agent.read(&raised.path()).await.is_error);
    agent.call("capture", public).await.assert_refused("confidential_refused");
}

#[tokio::test]
async fn a_key_made_under_load_works_at_once() {
    let install = Install::new().await;
    let key = install.key("busy").await;
    let server = install.serve().await;
    let load = Load::start(&server.agent(&key)).await;

    for name in ["a", "b", "c"] {
        let reply = server.agent(&install.key(name).await).capture("Text").await;
        assert_eq!(reply.result()["principal"], format!("key:{name}"));
    }
    load.await_more("allowed", 6).await;
    let answered = load.finish().await;
    answered.assert_all_allowed();
    answered.assert_kept_by(&install).await;
}

#[tokio::test]
async fn the_static_token_is_sovereign_unless_configured_otherwise() {
    let install = Install::new().await;
    for (setting, zone) in [("", "sovereign"), ("token_zone = 'us-nexus'", "us-nexus")] {
        install.configure(&format!("token = '{TOKEN}'\n{setting}"));
        let server = install.serve().await;
        let reply = server.agent(TOKEN).capture("Text").await;
        assert_eq!(reply.result()["principal"], "static");
        assert_eq!(reply.result()["zone"], zone);
        assert_eq!(server.agent(&TOKEN.to_uppercase()).capture("Text").await.http.status, 401);
        server.stop(Signal::SIGTERM).await;
    }

    install.configure(&format!("token = '{TOKEN}-rotated'"));
    let server = install.serve().await;
    assert_eq!(server.agent(TOKEN).capture("Text").await.http.status, 401);
    server.agent(&format!("{TOKEN}-rotated")).capture("Text").await.assert_allowed();
}

#[tokio::test]
async fn a_mistaken_command_names_the_mistake_and_changes_nothing() {
    let install = Install::new().await;
    install.key("chat").await;
    let before = install.ledger().await;

    for (command, cause) in [
        ("key create chat", "chat"),
        ("key create new --zone moon", "moon"),
        ("key create new --tenant nobody", "nobody"),
        ("connection set chat --zone moon", "moon"),
        ("connection revoke stranger", "stranger"),
    ] {
        assert_mentions(&install.fails(command).await, cause);
    }
    for misuse in
        ["key create", "key create new --trust 101", "key create new --scopes all", "open"]
    {
        assert_eq!(install.run(misuse).await.code, Some(2), "{misuse}");
    }
    assert_eq!(install.ledger().await, before);
}
