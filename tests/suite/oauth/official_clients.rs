//! The official MCP clients are given only an address, and an owner consents in Chromium.

use std::collections::HashSet;

use serde_json::json;

use crate::harness::{Install, NodeServer, OfficialClient, PASSWORD};

const TOKEN_SECONDS: u32 = 6;

fn with_short_tokens(config: &str) -> String {
    format!("{config}\n[oauth]\naccess_token_ttl = '{TOKEN_SECONDS}s'\nmetadata_hosts = []")
}

async fn signs_in_calls_and_refreshes(client: OfficialClient, install: &Install, url: &str) {
    let capture = json!({"method": "tools/call", "params": {"name": "capture", "arguments": {"content": "Buy milk"}}});
    let mut late = capture.clone();
    late["after_seconds"] = (TOKEN_SECONDS + 1).into();
    let owner = json!({"name": "ada", "password": PASSWORD});
    let job = json!({"url": url, "owner": owner, "steps": [capture, late]});
    let certificate = url.starts_with("https").then(|| install.files.path("proxy.crt"));
    let report = client.take_trusting(job, certificate.as_deref()).await;

    assert_eq!(install.brain().notes().len(), 2, "{report}");
    let ledger = install.ledger().await;
    let of_kind = |event| ledger.iter().filter(move |entry| entry["event"] == event);
    assert_eq!([of_kind("oauth.granted").count(), of_kind("oauth.ended").count()], [1, 0]);
    assert!(of_kind("call.allowed").all(|entry| entry["principal"] == "client:doorward-interop"));
    let refreshed = "SELECT connection FROM oauth_families WHERE revision > 1";
    assert_eq!(install.database.texts(refreshed).await.len(), 1);
}

async fn prepared() -> Install {
    let install = Install::with(&with_short_tokens("")).await;
    install.user("ada --role owner");
    install
}

async fn directly(client: OfficialClient) {
    let install = prepared().await;
    let server = install.serve().await;
    signs_in_calls_and_refreshes(client, &install, &format!("{}/mcp", server.url())).await;
}

async fn behind_a_proxy_for_two_replicas(client: OfficialClient) {
    let install = prepared().await;
    let proxy = NodeServer::tls_proxy(&install.files.path("")).await;
    let public_url = proxy.url.trim_end_matches("/mcp");
    install.configure(&with_short_tokens(&format!("public_url = '{public_url}'")));
    let replicas = [install.serve().await, install.serve().await];
    install
        .files
        .write("replicas.json", json!(replicas.each_ref().map(|one| one.url())).to_string());

    signs_in_calls_and_refreshes(client, &install, &proxy.url).await;
    let log = install.files.read("proxy.log");
    let replica_of = |step| log.lines().find_map(|line| line.strip_suffix(step)).expect(step);
    for steps in [
        ["POST /oauth/register", "GET /oauth/authorize"],
        ["GET /oauth/authorize", "GET /console/consent"],
        ["POST /console/consent", "POST /oauth/token"],
    ] {
        assert_eq!(HashSet::from(steps.map(replica_of)).len(), 2, "{log}");
    }
}

/// At `localhost`, which the server does not call itself.
async fn survives_ten_expiries_with_four_calls_at_once(client: OfficialClient) {
    let install = Install::with("[oauth]\naccess_token_ttl = '3s'").await;
    install.user("ada --role owner");
    let server = install.serve().await;
    let params = json!({"name": "capture", "arguments": {"content": "Buy milk"}});
    let step =
        json!({"method": "tools/call", "params": params, "after_seconds": 3.1, "at_once": 4});
    let url = format!("{}/mcp", server.url().replace("127.0.0.1", "localhost"));
    let job = json!({"url": url, "owner": {"name": "ada", "password": PASSWORD}, "steps": vec![step; 10]});
    let report = client.take_trusting(job, None).await;

    // On a busy machine the first client can read a call's 401 only after another has refreshed, and
    // then drops that one call.
    let dropped = report.to_string().matches("401 after successful authentication").count();
    assert_eq!(install.brain().notes().len() + dropped, 40, "{report}");
    println!("{client:?} dropped {dropped} calls");
    assert!(dropped < 10 && install.ledger().await.iter().all(|it| it["event"] != "oauth.ended"));
    let repeated = "SELECT connection FROM oauth_families WHERE revision > 11";
    assert_eq!(install.database.texts(repeated).await.len(), 1, "no refresh was ever repeated");
}

#[tokio::test]
#[ignore = "needs the official clients and Chromium"]
async fn the_typescript_clients_survive_ten_expiries_with_four_calls_at_once() {
    let clients = [OfficialClient::TypeScriptV1, OfficialClient::TypeScriptV2];
    futures_util::future::join_all(clients.map(survives_ten_expiries_with_four_calls_at_once))
        .await;
}

macro_rules! for_each_client {
    ($($name:ident: $client:ident),*) => {$(
        mod $name {
            use crate::harness::OfficialClient;

            #[tokio::test]
            #[ignore = "needs the official clients and Chromium"]
            async fn signs_in_and_refreshes() {
                super::directly(OfficialClient::$client).await;
            }

            #[tokio::test]
            #[ignore = "needs the official clients and Chromium"]
            async fn does_so_over_tls_with_each_step_on_another_replica() {
                super::behind_a_proxy_for_two_replicas(OfficialClient::$client).await;
            }
        }
    )*};
}

for_each_client! {
    the_python_client: PythonModern,
    the_first_typescript_client: TypeScriptV1,
    the_second_typescript_client: TypeScriptV2
}
