//! What is turned away before the pipeline, and what anyone may ask.

use serde_json::json;

use crate::harness::{Door, Install};

#[tokio::test]
async fn the_health_routes_answer_anyone_at_any_host() {
    let install = Install::new().await;
    let server = install.serve().await;
    let get = |path| server.get(path).header("host", "pod.cluster.test");

    assert_eq!(get("/healthz").await.text, "ok");
    assert_eq!(get("/health").await.json(), json!({"ok": true, "server": "doorward"}));
    assert_eq!(get("/readyz").await.status, 200);
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_403_even_with_a_key() {
    let install = Install::with(
        "public_url = 'https://brain.example.org'
         allowed_hosts = ['door.lan']
         allowed_origins = ['https://app.example.org']",
    )
    .await;
    let key = install.key("chat").await;
    let server = install.serve().await;

    for door in Door::ALL {
        let agent = server.agent(&key).through(door);
        for (header, value) in [
            ("host", "evil.test"),
            ("host", "brain.example.org.evil.test"),
            ("host", "localhost.evil.test"),
            ("origin", "https://evil.test"),
            ("origin", "https://app.example.org.evil.test"),
            ("origin", "http://app.example.org"),
            ("origin", "null"),
        ] {
            let response = agent.with_header(header, value).capture("quokka").await.http;
            assert_eq!(response.status, 403, "{header}: {value}");
        }
        for (header, value) in [
            ("host", "brain.example.org"),
            ("host", "Door.LAN:8788"),
            ("host", "localhost:8788"),
            ("host", "[::1]:8788"),
            ("origin", "https://brain.example.org"),
            ("origin", "https://app.example.org"),
        ] {
            let reply = agent.with_header(header, value).capture("Text").await;
            assert_eq!(reply.verdict, "allowed", "{header}: {value}");
        }
    }
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
async fn a_wrong_path_or_method_is_a_problem_document_and_no_call() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let capture = || server.agent(&key).through(Door::Rest).call_request("capture", "{}");
    let before = install.ledger().await;

    for (request, status) in [
        (capture().path("/captures"), 404),
        (capture().path("/human/approvals").method("GET"), 404),
        (capture().method("GET"), 405),
        (capture().method("PUT"), 405),
    ] {
        let response = request.await;
        assert_eq!(response.status, status);
        assert_eq!(response.header("content-type"), "application/problem+json");
        assert_eq!(response.json()["status"], status);
    }
    assert_eq!(install.ledger().await, before);
}

#[tokio::test]
async fn a_browser_at_the_root_is_sent_to_the_console_and_an_mcp_client_is_not() {
    let install = Install::new().await;
    let server = install.serve().await;
    let page = server.get("/").header("accept", "text/html,*/*;q=0.8").await;
    assert_eq!((page.status, page.header("location")), (303, "/console"));
    assert_eq!(server.get("/").header("accept", "text/event-stream").await.status, 405);
}

#[tokio::test]
async fn a_credential_counts_only_as_a_bearer_header() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let list = || server.stranger().rpc("tools/list", json!({}));

    assert_eq!(list().path(&format!("/mcp?access_token={key}")).await.status, 401);
    assert_eq!(list().header("authorization", &key).await.status, 401);
    assert_eq!(list().header("authorization", &format!("bearer {key}")).await.status, 200);
}

#[tokio::test]
async fn a_body_saved_with_a_byte_order_mark_is_read_like_any_other() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;

    let request = server.agent(&key).post("/capture").body("\u{feff}{\"content\": \"Text\"}\r\n");
    assert_eq!(request.header("content-type", "application/json; charset=utf-8").await.status, 201);
}

#[tokio::test]
async fn only_an_allowed_origin_passes_a_preflight_and_may_read_the_answer() {
    let install = Install::with("allowed_origins = ['https://app.example.org']").await;
    let server = install.serve().await;
    let from = |origin| server.stranger().post("/mcp").header("origin", origin);
    let preflight = |origin| {
        let request =
            from(origin).method("OPTIONS").header("access-control-request-method", "POST");
        request.header("access-control-request-headers", "authorization,mcp-param-region")
    };

    let allowed = preflight("https://app.example.org").await;
    assert_eq!(allowed.status, 200);
    assert_eq!(allowed.header("access-control-allow-origin"), "https://app.example.org");
    assert_eq!(allowed.header("access-control-allow-headers"), "authorization,mcp-param-region");
    assert_eq!(allowed.header("access-control-allow-credentials"), "");

    let challenge = from("https://app.example.org").await;
    assert_eq!(challenge.status, 401);
    assert!(challenge.header("access-control-expose-headers").contains("www-authenticate"));

    let foreign = preflight("https://other.test").await;
    assert_eq!((foreign.status, foreign.header("access-control-allow-origin")), (403, ""));
}
