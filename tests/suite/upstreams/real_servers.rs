//! The reference servers, from the official clients: the same through Doorward as directly.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Install, Mounted, OfficialClient};

/// Each client, with the one that calls directly: the reference servers speak only the older era.
const CLIENTS: [(OfficialClient, OfficialClient); 5] = [
    (OfficialClient::PythonLegacy, OfficialClient::PythonLegacy),
    (OfficialClient::PythonModern, OfficialClient::PythonLegacy),
    (OfficialClient::TypeScriptV1, OfficialClient::TypeScriptV1),
    (OfficialClient::TypeScriptV2, OfficialClient::TypeScriptV2),
    (OfficialClient::TypeScriptV2Modern, OfficialClient::TypeScriptV2),
];

pub fn command(package: &str, argument: &str) -> Value {
    let packages = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/node_modules");
    json!([
        "node",
        packages.join(format!("@modelcontextprotocol/{package}/dist/index.js")),
        argument
    ])
}

pub fn call(name: &str, arguments: Value) -> Value {
    json!({"method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

/// Leaves out the receipt, what the newer era adds to every result, and the order of a list.
pub fn comparable(report: &Value) -> Vec<Value> {
    assert!(report["error"].is_null(), "{report}");
    let mut outcomes = report["results"].as_array().unwrap().clone();
    for outcome in &mut outcomes {
        assert!(outcome["result"].is_object(), "{outcome}");
        let result = outcome["result"].as_object_mut().unwrap();
        result.retain(|key, _| !["resultType", "ttlMs", "cacheScope"].contains(&key.as_str()));
        if let Some(Value::Object(meta)) = result.get_mut("_meta") {
            meta.remove("doorward/receipt");
        }
        result.retain(|key, value| key != "_meta" || *value != json!({}));
        for list in ["tools", "prompts", "resources", "resourceTemplates"] {
            if let Some(Value::Array(listed)) = result.get_mut(list) {
                listed.sort_by_key(|entry| entry["name"].to_string());
            }
        }
    }
    outcomes
}

/// The first outcome is the list of tools.
pub fn without_built_in_and_task_tools(outcomes: &mut [Value]) {
    outcomes[0]["result"]["tools"].as_array_mut().unwrap().retain(|tool| {
        let name = tool["name"].as_str().unwrap();
        !["held_", "guardian_", "simulate-research-query"].iter().any(|it| name.starts_with(it))
    });
}

async fn assert_same_as_direct(command: Value, tool: &str, steps: Value) {
    let config =
        format!("[brain]\nstore = 'none'\n[upstreams.real]\nprefix = ''\ncommand = {command}");
    let mounted = Mounted::on(Install::with(&config).await, tool).await;
    mounted.install.succeeds("connection set chat --trust 100").await;

    for (client, direct_client) in CLIENTS {
        let mut direct = comparable(&direct_client.run_directly(&command, steps.clone()).await);
        let mut through =
            comparable(&client.run(&mounted.server, &mounted.key, steps.clone()).await);
        without_built_in_and_task_tools(&mut through);
        without_built_in_and_task_tools(&mut direct);
        if matches!(client, OfficialClient::TypeScriptV2Modern) {
            // This client drops a member that its era no longer has.
            for tool in direct[0]["result"]["tools"].as_array_mut().unwrap() {
                tool.as_object_mut().unwrap().remove("execution");
            }
        }
        assert_eq!(through.len(), steps.as_array().unwrap().len());
        for (step, (through, direct)) in through.iter().zip(&direct).enumerate() {
            assert_eq!(through, direct, "{client:?}: {}", steps[step]);
        }
    }
}

#[tokio::test]
#[ignore = "needs Node and the Python client"]
async fn server_filesystem_answers_as_it_does_directly() {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::write(root.join("large.txt"), "A line of text 🌙\n".repeat(80_000)).unwrap();
    fs::write(root.join("dot.png"), [0x89, b'P', b'N', b'G', 0, 0xff]).unwrap();
    let note = root.join("note.md");
    let steps = json!([
        {"method": "tools/list"},
        call("write_file", json!({"path": note, "content": "Buy \"milk\"\r\n"})),
        call("edit_file", json!({"path": note, "edits": [{"oldText": "milk", "newText": "tea"}]})),
        call("read_text_file", json!({"path": note})),
        call("read_text_file", json!({"path": root.join("large.txt")})),
        call("read_media_file", json!({"path": root.join("dot.png")})),
        call("list_directory", json!({"path": root})),
        call("read_text_file", json!({"path": root.join("missing.txt")})),
    ]);
    assert_same_as_direct(
        command("server-filesystem", root.to_str().unwrap()),
        "write_file",
        steps,
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Node and the Python client"]
async fn server_everything_answers_as_it_does_directly() {
    let completion = json!({
        "ref": {"type": "ref/prompt", "name": "completable-prompt"},
        "argument": {"name": "department", "value": "E"},
    });
    let steps = json!([
        {"method": "tools/list"},
        call("echo", json!({"message": "Dusk 🌙"})),
        call("get-sum", json!({"a": 1.5, "b": 2})),
        call("get-tiny-image", json!({})),
        call("get-structured-content", json!({"location": "Chicago"})),
        call("get-annotated-message", json!({"messageType": "error", "includeImage": true})),
        call("get-resource-links", json!({"count": 2})),
        {"method": "resources/list"},
        {"method": "resources/read", "params": {"uri": "demo://resource/static/document/architecture.md"}},
        {"method": "resources/templates/list"},
        {"method": "prompts/list"},
        {"method": "prompts/get", "params": {"name": "args-prompt", "arguments": {"city": "Oslo"}}},
        {"method": "completion/complete", "params": completion},
    ]);
    assert_same_as_direct(command("server-everything", "stdio"), "echo", steps).await;
}
