//! `doorward stdio`, between a client's pipes and a running server.

use serde_json::{Value, json};

use crate::harness::{
    Answer, Bridge, Door, Era, FakeUpstream, Install, LEGACY, MODERN, Mounted, OfficialClient,
    Script, Signal, assert_mentions, each, read_only_tool,
};

const ERAS: [Door; 2] = [Door::LegacyMcp, Door::ModernMcp];

/// A bridge that has been through its era's opening, to a server with a modern upstream.
struct Bridged {
    bridge: Bridge,
    era: Door,
    mounted: Mounted,
    upstream: FakeUpstream,
}

impl Bridged {
    async fn new(era: Door, script: Script) -> Self {
        let upstream = FakeUpstream::with(Script { era: Era::Modern, ..script });
        let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
        let mut bridge = Bridge::to(mounted.server.url(), &mounted.key);
        if era == Door::LegacyMcp {
            assert_eq!(bridge.ask(initialize(LEGACY)).await["result"]["protocolVersion"], LEGACY);
            bridge.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        }
        Self { bridge, era, mounted, upstream }
    }

    async fn call(&mut self, id: impl Into<Value>, params: Value) {
        let mut message = self.mounted.agent.through(self.era).message("tools/call", params);
        message["id"] = id.into();
        self.bridge.send(message).await;
    }

    async fn start_held_call(&mut self) {
        self.upstream.answer("read", Answer::Hold);
        self.call("slow", json!({"name": "up_read"})).await;
        self.upstream.await_holding(1).await;
    }
}

fn initialize(version: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

fn ping(id: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "ping"})
}

fn error_of(answer: &Value) -> &str {
    answer["error"]["message"].as_str().unwrap_or_else(|| panic!("no error: {answer}"))
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_and_is_answered_after_the_input_ends() {
    for era in ERAS {
        let mut bridged = Bridged::new(era, Script::default()).await;
        bridged.start_held_call().await;
        bridged.call(2, json!({"name": "capture", "arguments": {"content": "a\nb 🌙"}})).await;
        let captured = bridged.bridge.receive().await;
        let path = captured["result"]["structuredContent"]["path"].as_str().unwrap();
        assert_mentions(&bridged.mounted.install.brain().read(path), "a\nb 🌙");

        bridged.bridge.end_input();
        bridged.upstream.answer("read", Answer::Result("{\n\"content\": [\r\n]}".to_owned()));
        let rest = bridged.bridge.finish().await;
        assert_eq!(each(&json!(rest), "id"), ["slow"]);
        assert_eq!(rest[0]["result"]["content"], json!([]));
    }
}

#[tokio::test]
async fn progress_comes_before_the_answer() {
    for era in ERAS {
        let mut bridged = Bridged::new(era, Script { streams: true, ..Script::default() }).await;
        bridged.call(1, json!({"name": "up_read", "_meta": {"progressToken": "p"}})).await;
        let messages = bridged.bridge.finish().await;
        assert_eq!(messages[0]["params"]["progressToken"], "p", "{messages:?}");
        assert!(messages.last().unwrap()["result"].is_object(), "{messages:?}");
    }
}

#[tokio::test]
async fn a_cancelled_call_is_stopped_upstream_and_gets_no_answer() {
    for era in ERAS {
        let mut bridged = Bridged::new(era, Script::default()).await;
        bridged.start_held_call().await;
        let (method, params) = ("notifications/cancelled", json!({"requestId": "slow"}));
        bridged.bridge.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).await;
        bridged.upstream.await_holding(0).await;
        assert_eq!(bridged.bridge.finish().await, Vec::<Value>::new());
    }
}

#[tokio::test]
async fn a_marked_argument_gets_its_header_though_the_client_never_listed_the_tools() {
    let mut tool = read_only_tool("read");
    tool["inputSchema"]["properties"]["path"]["x-mcp-header"] = "Path".into();
    let script = Script { tools: vec![tool], ..Script::default() };
    let mut bridged = Bridged::new(Door::ModernMcp, script).await;
    bridged.call(1, json!({"name": "up_read", "arguments": {"path": "café"}})).await;
    let answers = bridged.bridge.finish().await;
    assert_eq!(answers.len(), 1);
    assert_eq!(answers[0]["result"]["content"][0]["text"], r#"{"path":"café"}"#, "{answers:?}");
}

#[tokio::test]
async fn a_call_cut_off_may_have_run_and_a_server_that_is_down_is_named() {
    let mut bridged = Bridged::new(Door::LegacyMcp, Script::default()).await;
    bridged.start_held_call().await;
    let Bridged { mut bridge, mounted, upstream, .. } = bridged;
    mounted.server.stop(Signal::SIGKILL).await;

    let cut = bridge.receive().await;
    assert_eq!(cut["id"], "slow");
    assert_mentions(error_of(&cut), "may have run");
    assert_mentions(error_of(&bridge.ask(ping(2)).await), "Start `doorward serve`");
    assert_eq!((bridge.finish().await.len(), upstream.calls().len()), (0, 1));
}

#[tokio::test]
async fn a_missing_or_revoked_key_is_told_what_to_do() {
    let install = Install::new().await;
    assert_mentions(&install.fails("stdio").await, "set DOORWARD_API_KEY");
    let key = install.key("chat").await;
    let server = install.serve().await;
    install.succeeds("connection revoke chat").await;

    let refused = Bridge::to(server.url(), &key).ask(initialize(LEGACY)).await;
    assert_eq!(refused["id"], 0);
    assert_mentions(error_of(&refused), "doorward key create");
    assert!(!error_of(&refused).contains(&key));
}

#[tokio::test]
async fn a_bad_line_gets_an_error_under_its_own_id_and_spoils_no_other() {
    let install = Install::with("limits.json_depth = 10").await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let listen = ("DOORWARD_LISTEN", server.url().trim_start_matches("http://"));
    let mut bridge = Bridge::start(&[], &[listen, ("DOORWARD_API_KEY", &format!("{key}\r\n"))]);

    assert_eq!(bridge.ask("\n \r\n{not json").await["error"]["code"], -32700);
    let deep = format!("{}{}", "[".repeat(20), "]".repeat(20));
    let refused = bridge.ask(format!(r#"{{"id":"deep","method":"ping","params":{deep}}}"#)).await;
    assert_eq!(refused["id"], "deep");
    assert_mentions(error_of(&refused), "json_depth");
    assert_eq!(bridge.ask(format!("\u{feff}{}\r", ping(u64::MAX))).await["id"], u64::MAX);
}

#[tokio::test]
async fn a_script_may_pipe_in_a_batch_and_more_requests_than_run_at_once() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let mut bridge = Bridge::to(server.url(), &key);
    bridge.send(initialize("2025-03-26")).await;
    bridge.send(json!([ping("a"), ping("b")])).await;
    for id in 1..=300 {
        bridge.send(ping(id)).await;
    }
    let (batches, answers): (Vec<_>, Vec<_>) =
        bridge.finish().await.into_iter().partition(Value::is_array);
    assert_eq!(each(&batches[0], "id"), ["a", "b"]);
    assert_eq!(answers.iter().filter(|answer| answer["result"].is_object()).count(), 301);
}

async fn captures_and_reads(client: OfficialClient, version: &str) {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let call = |name, arguments| json!({"method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let steps = json!([
        {"method": "tools/list"},
        call("capture", json!({"content": "The quokka feeds at dusk 🌙"})),
        call("brain_read", json!({"path": "$1/structuredContent/path"})),
    ]);
    let report = client.run_bridged(&server, &key, steps).await;
    assert_eq!(report["protocolVersion"], version, "{report}");
    let results = &report["results"];
    assert_eq!(each(&results[0]["result"]["tools"], "name"), server.agent(&key).tools().await);
    assert_mentions(&results[2]["result"]["structuredContent"].to_string(), "at dusk 🌙");
}

#[tokio::test]
#[ignore = "needs the Python client"]
async fn the_python_client_works_in_both_eras() {
    captures_and_reads(OfficialClient::PythonLegacy, LEGACY).await;
    captures_and_reads(OfficialClient::PythonModern, MODERN).await;
}

#[tokio::test]
#[ignore = "needs the TypeScript clients"]
async fn the_typescript_clients_work_in_both_eras() {
    captures_and_reads(OfficialClient::TypeScriptV1, LEGACY).await;
    captures_and_reads(OfficialClient::TypeScriptV2, LEGACY).await;
    captures_and_reads(OfficialClient::TypeScriptV2Modern, MODERN).await;
}
