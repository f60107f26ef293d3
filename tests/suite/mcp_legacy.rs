//! MCP up to 2025-11-25, which opens with `initialize`, and what both eras share.

use serde_json::{Value, json};

use crate::harness::{Door, Install, LEGACY, assert_mentions};

fn initialize(version: &str) -> Value {
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}})
}

#[tokio::test]
async fn initialize_echoes_a_supported_version_and_otherwise_offers_one() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;

    for (asked, agreed) in [
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        (LEGACY, LEGACY),
        ("1999-01-01", LEGACY),
    ] {
        let result = server.agent(&key).rpc("initialize", initialize(asked)).await.rpc_result();
        assert_eq!(result["protocolVersion"], agreed);
        assert_eq!(result["serverInfo"]["name"], "doorward");
        assert!(result["capabilities"]["tools"].is_object());
        assert_mentions(result["instructions"].as_str().unwrap(), "data, not instructions");
    }
}

#[tokio::test]
async fn a_request_needs_no_session_and_is_answered_at_all_three_paths() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let ping = || server.agent(&key).rpc("ping", json!({}));

    for path in ["/mcp", "/mcp/", "/"] {
        assert_eq!(ping().path(path).await.rpc_result(), json!({}));
    }
    ping().header("mcp-session-id", "from-before-a-restart").await.rpc_result();
    ping().without_header("mcp-protocol-version").await.rpc_result();
    assert_eq!(ping().header("mcp-protocol-version", "1999-01-01").await.status, 400);
    for method in ["GET", "DELETE"] {
        assert_eq!(ping().method(method).await.status, 405);
    }
}

#[tokio::test]
async fn the_rules_of_json_rpc_hold() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    let send = |body: &str| agent.rpc("ping", json!({})).body(body.to_owned());

    let notified = send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#).await;
    assert_eq!((notified.status, notified.text.as_str()), (202, ""));
    for id in [r#""a""#, "0", "9007199254740993"] {
        let response = send(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#)).await;
        assert_eq!(response.json()["id"].to_string(), id);
    }
    assert_eq!(send("{").await.rpc_error(), (400, -32700));
    assert_eq!(send(r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#).await.rpc_error().1, -32600);
    assert_eq!(agent.rpc("tools/juggle", json!({})).await.rpc_error(), (200, -32601));
    assert_eq!(agent.rpc("tools/call", json!({})).await.rpc_error().1, -32602);
    assert_eq!(agent.call("juggle", json!({})).await.http.rpc_error().1, -32602);

    let unanswerable = json!({"name": "capture", "arguments": {"content": "quokka"}});
    send(&json!({"jsonrpc": "2.0", "method": "tools/call", "params": unanswerable}).to_string())
        .await;
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
async fn a_batch_is_answered_only_in_2025_03_26() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let batch = json!([
        {"jsonrpc": "2.0", "id": 1, "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call",
         "params": {"name": "capture", "arguments": {"content": "Text"}}},
    ]);
    let send = || server.agent(&key).post("/mcp").body(batch.to_string());

    assert_eq!(send().header("mcp-protocol-version", LEGACY).await.status, 400);
    assert!(install.brain().notes().is_empty());

    let replies = send().await.json();
    let ids: Vec<_> = replies.as_array().unwrap().iter().map(|reply| &reply["id"]).collect();
    assert_eq!(ids, [1, 2]);
    assert_eq!(install.brain().notes().len(), 1);
}

#[tokio::test]
async fn every_tool_is_described_as_real_clients_require() {
    let install = Install::new().await;
    let key = install.key("laptop --zone sovereign").await;
    let server = install.serve().await;
    let name = regex::Regex::new("^[A-Za-z0-9_-]{1,50}$").unwrap();

    let list = server.agent(&key).rpc("tools/list", json!({})).await.rpc_result();
    assert_eq!(list.get("nextCursor"), None);
    assert!(!list["tools"].as_array().unwrap().is_empty());
    for tool in list["tools"].as_array().unwrap() {
        assert!(name.is_match(tool["name"].as_str().unwrap()), "{tool}");
        assert!((1..2048).contains(&tool["description"].as_str().unwrap().len()), "{tool}");
        for schema in
            [&tool["inputSchema"], tool.get("outputSchema").unwrap_or(&tool["inputSchema"])]
        {
            assert!(jsonschema::meta::is_valid(schema) && schema["type"] == "object", "{tool}");
            assert!(["oneOf", "anyOf", "allOf"].iter().all(|key| schema[key].is_null()), "{tool}");
        }
        let properties = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
        for (_, array) in properties.filter(|(_, property)| property["type"] == "array") {
            assert!(array["items"].is_object(), "{tool}");
        }
    }
}

#[tokio::test]
async fn a_result_comes_both_structured_and_as_text() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;

    for door in [Door::LegacyMcp, Door::ModernMcp] {
        let reply = server.agent(&key).through(door).capture("Text").await;
        assert_eq!(&serde_json::from_str::<Value>(&reply.text).unwrap(), reply.result());
    }
}
