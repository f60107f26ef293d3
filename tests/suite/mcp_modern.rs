//! MCP 2026-07-28, in which each request stands alone.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::harness::{Door, Install, LEGACY, MODERN, assert_mentions};

#[tokio::test]
async fn results_say_their_type_and_lists_may_be_cached_only_privately() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key).through(Door::ModernMcp);

    let discovered = agent.rpc("server/discover", json!({})).await.rpc_result();
    assert!(discovered["supportedVersions"].as_array().unwrap().contains(&json!(MODERN)));
    assert!(discovered["capabilities"]["tools"].is_object());
    assert_mentions(discovered["instructions"].as_str().unwrap(), "data, not instructions");

    for result in [discovered, agent.rpc("tools/list", json!({})).await.rpc_result()] {
        assert_eq!(result["resultType"], "complete");
        assert_eq!(result["cacheScope"], "private");
        assert!(result["ttlMs"].is_u64(), "{result}");
    }
    for content in ["Allowed", ""] {
        assert_eq!(agent.capture(content).await.http.rpc_result()["resultType"], "complete");
    }
}

#[tokio::test]
async fn the_headers_must_match_the_body() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key).through(Door::ModernMcp);
    let capture = || agent.call_request("capture", r#"{"content": "Text"}"#);

    for (header, other) in
        [("mcp-protocol-version", LEGACY), ("mcp-method", "tools/list"), ("mcp-name", "brain_read")]
    {
        assert_eq!(capture().without_header(header).await.rpc_error(), (400, -32020), "{header}");
        assert_eq!(capture().header(header, other).await.rpc_error(), (400, -32020), "{header}");
    }
    assert!(install.brain().notes().is_empty());

    let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode("capture"));
    capture().header("mcp-name", &encoded).await.rpc_result();
    assert_eq!(install.brain().notes().len(), 1);
}

#[tokio::test]
async fn each_fault_has_its_status_and_code() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key).through(Door::ModernMcp);
    let list = || agent.rpc("tools/list", json!({}));
    let message = agent.message("tools/list", json!({}));

    let future = message.to_string().replace(MODERN, "2099-01-01");
    let unsupported = list().header("mcp-protocol-version", "2099-01-01").body(future).await;
    assert_eq!(unsupported.rpc_error(), (400, -32022));
    assert_mentions(&unsupported.json()["error"]["data"]["supported"].to_string(), MODERN);

    let no_meta = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}});
    assert_eq!(list().body(no_meta.to_string()).await.rpc_error(), (400, -32602));
    assert_eq!(agent.rpc("tools/juggle", json!({})).await.rpc_error(), (404, -32601));
    assert_eq!(agent.call("juggle", json!({})).await.http.rpc_error().1, -32602);
    assert_eq!(list().body(json!([message]).to_string()).await.status, 400);
    assert_eq!(list().method("GET").await.status, 405);
}
