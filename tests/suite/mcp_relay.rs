//! What the MCP door does for an upstream's calls that the conformance suite does not check.

use serde_json::json;

use crate::harness::{Agent, Door, Install, NodeServer, Server, assert_mentions, eventually};

const ERAS: [Door; 2] = [Door::LegacyMcp, Door::ModernMcp];

struct Gateway {
    server: Server,
    install: Install,
    _upstream: NodeServer,
}

impl Gateway {
    async fn start() -> Self {
        let upstream = NodeServer::conformance_upstream().await;
        let install = Install::with(&upstream.mounted()).await;
        Self { server: install.serve().await, install, _upstream: upstream }
    }

    async fn agent(&self, key: &str) -> Agent {
        let agent = self.server.agent(&self.install.key(&format!("{key} --trust 100")).await);
        agent.rpc("initialize", json!({})).await.rpc_result();
        agent
    }
}

async fn await_waiting(agent: &Agent, count: &str) {
    let waiting = async || agent.call("test_count_waiting", json!({})).await.text == count;
    eventually(&format!("{count} calls wait at the upstream"), waiting).await;
}

async fn cancel_request_one(agent: &Agent) {
    let notice =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(agent.post("/mcp").body(notice.to_string()).await.status, 202);
}

#[tokio::test]
#[ignore = "needs Node 22"]
async fn a_modern_caller_cancels_by_hanging_up_on_a_stream_or_before_one() {
    let gateway = Gateway::start().await;
    let agent = gateway.agent("chat").await.through(Door::ModernMcp);

    for meta in [json!({}), json!({"progressToken": "p"})] {
        let call = agent.rpc("tools/call", json!({"name": "test_wait", "_meta": meta}));
        let call = tokio::spawn(call.attempt());
        await_waiting(&agent, "1").await;
        call.abort();
        await_waiting(&agent, "0").await;
    }
}

#[tokio::test]
#[ignore = "needs Node 22"]
async fn a_legacy_call_outlives_a_hang_up_and_only_its_own_session_cancels_it() {
    let gateway = Gateway::start().await;
    let agent = gateway.agent("chat").await;
    let own = agent.with_header("mcp-session-id", "a");

    let call = tokio::spawn(own.call_request("test_wait", "{}").attempt());
    await_waiting(&agent, "1").await;
    call.abort();
    cancel_request_one(&gateway.agent("other").await.with_header("mcp-session-id", "a")).await;
    cancel_request_one(&agent.with_header("mcp-session-id", "b")).await;
    assert_eq!(agent.call("test_count_waiting", json!({})).await.text, "1");

    cancel_request_one(&own).await;
    await_waiting(&agent, "0").await;
}

#[tokio::test]
#[ignore = "needs Node 22"]
async fn a_reply_streams_only_if_there_are_notices_that_the_caller_wants_and_can_take() {
    let gateway = Gateway::start().await;
    let agent = gateway.agent("chat").await;
    let quiet = agent.with_header("mcp-session-id", "quiet");
    quiet.rpc("logging/setLevel", json!({"level": "error"})).await.rpc_result();

    let streamed = agent.call("test_tool_with_logging", json!({})).await;
    streamed.assert_allowed();
    assert_eq!(streamed.http.text.matches("notifications/message").count(), 3);

    for (agent, tool) in [
        (agent.clone(), "test_simple_text"),
        (quiet, "test_tool_with_logging"),
        (agent.with_header("accept", "application/json"), "test_tool_with_logging"),
        (agent.through(Door::ModernMcp), "test_tool_with_logging"),
    ] {
        let reply = agent.call(tool, json!({})).await;
        reply.assert_allowed();
        assert_eq!(reply.http.header("content-type"), "application/json");
    }
}

#[tokio::test]
#[ignore = "needs Node 22"]
async fn a_refused_read_is_an_error_with_its_receipt_that_names_the_scope() {
    let gateway = Gateway::start().await;
    let agent = gateway.agent("chat --scopes mcp:tools").await;

    for era in ERAS {
        let read = json!({"uri": "test://static-text"});
        let response = agent.through(era).rpc("resources/read", read).await;
        assert_eq!(response.rpc_error(), (403, -32600));
        assert_mentions(response.header("www-authenticate"), r#"scope="mcp:resources""#);
        let error = &response.json()["error"];
        assert_mentions(error["message"].as_str().unwrap(), "REFUSED (insufficient_scope): ");
        let receipt = error["data"]["doorward/receipt"]["id"].as_str().unwrap();
        assert_eq!(gateway.install.entries(receipt).await[0]["verdict"], "insufficient_scope");
    }
}

#[tokio::test]
#[ignore = "needs Node 22"]
async fn a_marked_argument_must_match_its_header_in_the_modern_era_only() {
    let gateway = Gateway::start().await;
    let legacy = gateway.agent("chat").await;
    let modern = legacy.through(Door::ModernMcp);
    let call = async |agent: Agent| agent.call("test_header_param", json!({"region": "eu"})).await;

    call(legacy).await.assert_allowed();
    call(modern.with_header("mcp-param-region", "eu")).await.assert_allowed();
    for agent in [modern.with_header("mcp-param-region", "us"), modern] {
        assert_eq!(call(agent).await.http.rpc_error(), (400, -32020));
    }
}

#[tokio::test]
async fn an_unknown_resource_has_the_code_of_the_callers_era() {
    let install = Install::new().await;
    let server = install.serve().await;
    let agent = server.agent(&install.key("chat").await);

    for (era, code) in ERAS.into_iter().zip([-32002, -32602]) {
        let response = agent.through(era).rpc("resources/read", json!({"uri": "a://b"})).await;
        assert_eq!(response.rpc_error(), (200, code));
        assert_eq!(response.json()["error"]["data"]["uri"], "a://b");
    }
}
