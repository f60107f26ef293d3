//! What a caller and an upstream say to each other arrives whole, whichever era each speaks.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::harness::{
    Agent, Answer, Door, Era, FakeUpstream, Mounted, Script, assert_mentions, each, eventually,
    read_only_tool,
};

const CALLERS: [Door; 2] = [Door::LegacyMcp, Door::ModernMcp];

/// Runs `check` for each era of caller against each era and framing of upstream.
async fn in_every_pairing(script: Script, check: impl AsyncFn(&Agent, &FakeUpstream)) {
    for (era, streams) in
        [Era::Legacy, Era::Modern].into_iter().flat_map(|era| [(era, false), (era, true)])
    {
        let upstream = FakeUpstream::with(Script { era, streams, ..script.clone() });
        let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
        for door in CALLERS {
            println!("{door:?} to {era:?}, streaming: {streams}");
            check(&mounted.agent.through(door), &upstream).await;
        }
    }
}

#[tokio::test]
async fn no_field_is_lost_or_rewritten_in_either_direction() {
    let mut tool = read_only_tool("read");
    tool["outputSchema"] = json!({"type": "object", "required": ["n"]});
    (tool["_meta"], tool["x-new"]) = (json!({"acme/icon": "🌙"}), json!([u64::MAX, null]));
    let members = [
        r#""content":[{"type":"hologram","annotations":{"priority":0.50}}]"#,
        r#""structuredContent":{"n":12345678901234567890123,"a":1.0}"#,
        r#""x-new":{"z":1,"a":[]}"#,
    ];
    let result = Answer::Result(format!(r#"{{{},"_meta":{{"acme/cost":3}}}}"#, members.join(",")));
    let script = Script {
        tools: vec![tool.clone()],
        answers: [("read".into(), result)].into(),
        ..Script::default()
    };
    tool["name"] = "up_read".into();

    in_every_pairing(script, async |agent, upstream| {
        let list = agent.rpc("tools/list", json!({})).await.rpc_result();
        assert!(list["tools"].as_array().unwrap().contains(&tool), "{list}");

        let params =
            json!({"name": "up_read", "arguments": "SENT", "x-new": 1, "_meta": {"acme/run": 2}});
        let sent = r#"{ "z": 1.50, "a": 12345678901234567890123 }"#;
        let body =
            agent.message("tools/call", params.clone()).to_string().replace("\"SENT\"", sent);
        let response = agent.rpc("tools/call", params).body(body).await;
        members.iter().for_each(|member| assert_mentions(&response.text, member));
        let meta = &response.rpc_result()["_meta"];
        assert_eq!(
            (&meta["acme/cost"], &meta["doorward/receipt"]["verdict"]),
            (&json!(3), &json!("allowed"))
        );

        let call = upstream.calls().pop().unwrap();
        assert_mentions(&call.body, r#""arguments":{"a":12345678901234567890123,"z":1.50}"#);
        let params = &call.json["params"];
        assert_eq!(
            json!([params["name"], params["x-new"], params["_meta"]["acme/run"]]),
            json!(["read", 1, 2])
        );
    })
    .await;
}

#[tokio::test]
async fn resources_prompts_and_completion_pass_through() {
    in_every_pairing(Script::default(), async |agent, upstream| {
        let ask = async |method, params| agent.rpc(method, params).await.rpc_result();
        assert_eq!(
            each(&ask("resources/list", json!({})).await["resources"], "uri"),
            ["fake://plan"]
        );
        let templates = ask("resources/templates/list", json!({})).await;
        assert_eq!(each(&templates["resourceTemplates"], "uriTemplate"), ["fake://day/{day}"]);
        for uri in ["fake://plan", "fake://day/1"] {
            let read = ask("resources/read", json!({"uri": uri})).await;
            assert_eq!(read["contents"], json!([{"uri": uri, "text": "Rest"}]));
        }

        assert_eq!(each(&ask("prompts/list", json!({})).await["prompts"], "name"), ["up_greet"]);
        let prompt =
            ask("prompts/get", json!({"name": "up_greet", "arguments": {"who": "Ann"}})).await;
        assert_eq!(prompt["messages"][0]["content"]["text"], r#"{"who":"Ann"}"#);
        assert_eq!(upstream.admitted("prompts/get").pop().unwrap().json["params"]["name"], "greet");

        let template = json!({"type": "ref/resource", "uri": "fake://day/{day}"});
        let prompt = |name| json!({"type": "ref/prompt", "name": name});
        for (sent, arriving) in
            [(prompt("up_greet"), prompt("greet")), (template.clone(), template)]
        {
            let params = json!({"ref": sent, "argument": {"name": "day", "value": "M"}});
            assert_eq!(
                ask("completion/complete", params).await["completion"]["values"],
                json!(["Monday"])
            );
            assert_eq!(
                upstream.admitted("completion/complete").pop().unwrap().json["params"]["ref"],
                arriving
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_read_and_a_prompt_are_recorded_without_their_content() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    mounted.agent.rpc("resources/read", json!({"uri": "fake://day/heron"})).await.rpc_result();
    let prompt = json!({"name": "up_greet", "arguments": {"who": "heron"}});
    mounted.agent.rpc("prompts/get", prompt).await.rpc_result();
    mounted.agent.call("up_read", json!({"path": "heron"})).await.assert_allowed();

    let finished = mounted.events("call.finished").await;
    assert_eq!(
        each(&finished.into(), "tool"),
        ["up_resources/read", "up_prompts/greet", "up_read"]
    );
    mounted.install.assert_stored_nowhere("heron").await;
}

#[tokio::test]
async fn progress_and_logs_reach_the_caller_in_order_and_under_its_own_token() {
    for era in [Era::Legacy, Era::Modern] {
        let upstream = FakeUpstream::with(Script { era, streams: true, ..Script::default() });
        let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
        for door in CALLERS {
            let meta = json!({"progressToken": "mine", "io.modelcontextprotocol/logLevel": "info"});
            let call = json!({"name": "up_read", "_meta": meta});
            let response = mounted.agent.through(door).rpc("tools/call", call).await;
            let messages = response.text.lines().filter_map(|line| line.strip_prefix("data:"));
            let params =
                messages.map(|data| serde_json::from_str::<Value>(data).unwrap()["params"].take());
            let progress = |step| json!({"progressToken": "mine", "progress": step});
            let log = json!({"level": "warning", "data": "Halfway"});
            assert_eq!(params.collect::<Vec<_>>(), [progress(1), log, progress(2), Value::Null]);
            assert_eq!(response.rpc_result()["content"][0]["text"], "{}");
        }
    }
}

#[tokio::test]
async fn a_cancellation_reaches_the_upstream_as_its_era_says_it_and_the_outcome_is_unknown() {
    for (era, door) in
        [Era::Legacy, Era::Modern].into_iter().flat_map(|era| CALLERS.map(|door| (era, door)))
    {
        let upstream = FakeUpstream::with(Script { era, streams: true, ..Script::default() });
        upstream.answer("read", Answer::Hold);
        let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
        let agent = mounted.agent.through(door);
        let call = tokio::spawn(agent.call_request("up_read", "{}").attempt());
        upstream.await_holding(1).await;

        if door == Door::ModernMcp {
            call.abort();
        } else {
            let notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
            assert_eq!(agent.post("/mcp").body(notice.to_string()).await.status, 202);
        }
        upstream.await_holding(0).await;
        if era == Era::Legacy {
            let told = || upstream.admitted("notifications/cancelled").pop();
            eventually("the upstream is told", async || told().is_some()).await;
            assert_eq!(told().unwrap().json["params"]["requestId"], upstream.calls()[0].json["id"]);
        }
        eventually("the call is closed", async || {
            !mounted.events("call.finished").await.is_empty()
        })
        .await;
        assert_eq!(mounted.events("call.finished").await[0]["outcome"], "unknown");
    }
}

#[tokio::test]
async fn each_round_of_a_call_that_needs_input_is_decided_and_recorded() {
    let upstream = FakeUpstream::with(Script { era: Era::Modern, ..Script::default() });
    upstream.answer("read", Answer::AskForInput);
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    let agent = mounted.agent.through(Door::ModernMcp);

    let asked = agent.rpc("tools/call", json!({"name": "up_read"})).await.rpc_result();
    assert_eq!(asked["resultType"], "input_required");
    assert_eq!(asked["inputRequests"]["roots"]["method"], "roots/list");
    let responses = json!({"roots": {"roots": []}});
    let answer = json!({"name": "up_read", "inputResponses": responses, "requestState": asked["requestState"]});
    let done = agent.rpc("tools/call", answer.clone()).await.rpc_result();
    assert_eq!(done["content"][0]["text"], responses.to_string());
    assert_eq!(upstream.calls()[1].json["params"]["requestState"], "round-1");

    let receipts = [asked, done].map(|result| result["_meta"]["doorward/receipt"]["id"].clone());
    for event in ["call.allowed", "call.finished"] {
        assert_eq!(json!(each(&mounted.events(event).await.into(), "call")), json!(receipts));
    }
    mounted.install.succeeds("connection grant chat up_* --deny").await;
    let refused = agent.rpc("tools/call", answer).await.rpc_result();
    assert_eq!(refused["_meta"]["doorward/receipt"]["verdict"], "not_granted");
}

#[tokio::test]
async fn every_page_of_a_list_is_read_and_served_as_one() {
    let names: Vec<_> = (0..25).map(|n| format!("t{n:02}")).collect();
    let upstream = FakeUpstream::with(Script { page_size: 10, ..Script::with_tools(&names) });
    let mounted = Mounted::offering("t00", &(upstream.config("up") + "prefix = ''")).await;

    assert_eq!(mounted.offered("t").await, names);
    mounted.call("t24").await.assert_allowed();
}

#[tokio::test]
async fn a_list_and_a_result_over_a_mebibyte_arrive_whole() {
    let long = "x".repeat(1_200_000);
    for streams in [false, true] {
        let upstream = FakeUpstream::with(Script { streams, ..Script::default() });
        upstream.change(|script| script.tools[0]["description"] = long.clone().into());
        upstream.answer(
            "read",
            Answer::Result(json!({"content": [{"type": "text", "text": long}]}).to_string()),
        );
        let mounted = Mounted::offering("up_read", &upstream.config("up")).await;

        let list = mounted.agent.rpc("tools/list", json!({})).await.rpc_result();
        assert!(each(&list["tools"], "description").contains(&long));
        assert!(mounted.call("up_read").await.text == long);
    }
}

#[tokio::test]
async fn calls_share_connections_and_one_session() {
    for streams in [false, true] {
        let upstream = FakeUpstream::with(Script { streams, ..Script::default() });
        let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
        for _ in 0..20 {
            mounted.call("up_read").await.assert_allowed();
        }
        let connections: HashSet<_> = upstream.calls().iter().map(|call| call.connection).collect();
        assert!(connections.len() <= 4, "streaming: {streams}, {connections:?}");
        assert_eq!(upstream.admitted("initialize").len(), 1);
    }
}

#[tokio::test]
async fn an_upstream_gets_its_own_token_and_never_the_callers() {
    let upstream = FakeUpstream::with(Script { token: Some("own-secret"), ..Script::default() });
    let config = upstream.config("up") + "headers = { Authorization = 'Bearer own-secret' }";
    let mounted = Mounted::offering("up_read", &config).await;
    mounted.call("up_read").await.assert_allowed();

    let seen = upstream
        .requests()
        .into_iter()
        .map(|request| format!("{:?} {}", request.headers, request.body));
    assert!(!seen.collect::<String>().contains(&mounted.key));
    assert!(!mounted.server.stderr().contains("own-secret"));
}

#[tokio::test]
async fn an_upstreams_own_failure_is_passed_on_and_recorded_as_an_error() {
    let upstream = FakeUpstream::new();
    let error = json!({"code": -32050, "message": "Busy", "data": {"retry": 3}});
    upstream.answer("read", Answer::Error(error.clone()));
    upstream.answer("write", Answer::Result(r#"{"isError":true,"content":[]}"#.into()));
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;

    assert_eq!(mounted.call("up_read").await.http.json()["error"], error);
    let failed = mounted.call("up_write").await;
    assert_eq!((failed.verdict.as_str(), failed.is_error), ("allowed", true));
    assert_eq!(each(&mounted.events("call.finished").await.into(), "outcome"), ["error"; 2]);
}
