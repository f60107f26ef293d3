//! All that the reference server has, directly and through Doorward, over each transport.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use super::real_servers::{call, command, comparable, without_built_in_and_task_tools};
use super::relay::{RELAY, answers};
use crate::harness::{Install, Mounted, NodeServer, OfficialClient, assert_mentions, each};

const DOCUMENTS: usize = 7;

fn steps() -> Value {
    let ask = |method: &str, params: Value| json!({"method": method, "params": params});
    let read = |uri: &str| ask("resources/read", json!({"uri": uri}));
    let prompt =
        |name, arguments| ask("prompts/get", json!({"name": name, "arguments": arguments}));
    let mut slow = call("trigger-long-running-operation", json!({"duration": 0.2, "steps": 2}));
    slow["progress"] = true.into();
    let mut steps = Vec::from(
        ["tools/list", "resources/list", "prompts/list", "resources/templates/list"]
            .map(|it| json!({"method": it})),
    );
    steps.extend([
        call("get-env", json!({})),
        call("echo", json!({"message": "Dusk 🌙"})),
        call("get-sum", json!({"a": 1.5, "b": 2})),
        call("get-tiny-image", json!({})),
        call("get-structured-content", json!({"location": "Chicago"})),
        call("get-annotated-message", json!({"messageType": "error", "includeImage": true})),
        call("get-resource-links", json!({"count": 2})),
        call("get-resource-reference", json!({"resourceType": "Text", "resourceId": 3})),
        call("gzip-file-as-resource", json!({"name": "a.gz", "data": "data:text/plain,Heron"})),
        read("demo://resource/session/a.gz"),
        slow,
        call("trigger-sampling-request", json!({"prompt": "Say hello."})),
        call("trigger-elicitation-request", json!({})),
        call(
            "trigger-url-elicitation",
            json!({"url": "https://example.org/", "elicitationId": "7"}),
        ),
        call("toggle-simulated-logging", json!({})),
        call("toggle-simulated-logging", json!({})),
        read("demo://resource/dynamic/text/1"),
        read("demo://resource/dynamic/blob/1"),
        prompt("simple-prompt", json!({})),
        prompt("args-prompt", json!({"city": "Oslo"})),
        prompt("completable-prompt", json!({"department": "Sales", "name": "Eve"})),
        prompt("resource-prompt", json!({"resourceType": "Text", "resourceId": "1"})),
        ask("resources/subscribe", json!({"uri": "demo://resource/dynamic/text/2"})),
        call("toggle-subscriber-updates", json!({})),
        json!({"method": "notifications/resources/updated"}),
        call("toggle-subscriber-updates", json!({})),
    ]);
    steps.extend((0..DOCUMENTS).map(|at| read(&format!("$1/resources/{at}/uri"))));
    steps.into()
}

/// Without the time of day, as text or in Base64, and without the session's id.
fn timeless(report: &Value) -> Vec<Value> {
    let changing =
        Regex::new(r"\d+:\d\d:\d\d(\s[AP]M)?|UmVzb3VyY2Ug[\w+/=]+|session [\w-]+").unwrap();
    let mut outcomes =
        comparable(&serde_json::from_str(&changing.replace_all(&report.to_string(), "")).unwrap());
    without_built_in_and_task_tools(&mut outcomes);
    // This client drops progress that arrives together with the result.
    outcomes.iter_mut().for_each(|it| it["progress"].as_array_mut().unwrap().truncate(1));
    // Each child has the environment that its parent gave it.
    assert_mentions(&outcomes.remove(4).to_string(), "PATH");
    outcomes
}

/// `address` is a `url` or a `command`, which a job and the config both take.
async fn assert_same_as_direct(key: &str, address: Value) {
    let config =
        format!("[brain]\nstore = 'none'\n[upstreams.real]\nprefix = ''\n{RELAY}{key} = {address}");
    let mounted = Mounted::on(Install::with(&config).await, "trigger-sampling-request").await;
    mounted.install.succeeds("connection set chat --trust 100").await;
    let job = async |mut job: Value| {
        (job["steps"], job["answers"]) = (steps(), answers());
        OfficialClient::TypeScriptV1.take(job).await
    };

    let through =
        job(json!({"url": format!("{}/mcp", mounted.server.url()), "token": mounted.key})).await;
    let direct = job(json!({key: address})).await;

    assert_eq!(
        (&through["asked"], direct["asked"].as_array().unwrap().len()),
        (&direct["asked"], 3)
    );
    let (through, direct) = (timeless(&through), timeless(&direct));
    assert_eq!(through.len(), direct.len());
    for (through, direct) in through.iter().zip(&direct) {
        assert_eq!(through, direct);
    }
    let used = steps()
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| Some(it["params"]["name"].as_str()?.to_owned()))
        .collect::<BTreeSet<_>>();
    let listed = [
        each(&direct[0]["result"]["tools"], "name"),
        each(&direct[2]["result"]["prompts"], "name"),
    ];
    assert_eq!(used, listed.concat().into_iter().collect());
    assert_eq!(direct[1]["result"]["resources"].as_array().unwrap().len(), DOCUMENTS);
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn over_stdio() {
    assert_same_as_direct("command", command("server-everything", "stdio")).await;
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn over_streamable_http() {
    let server =
        NodeServer::from_package("server-everything/dist/index.js", &["streamableHttp"]).await;
    assert_same_as_direct("url", server.url.clone().into()).await;
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn over_legacy_sse() {
    let server = NodeServer::from_package("server-everything/dist/index.js", &["sse"]).await;
    assert_same_as_direct("url", server.url.replace("/mcp", "/sse").into()).await;
}
