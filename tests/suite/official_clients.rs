//! The official MCP clients, against a folder of real Markdown.

use std::{env, fs, path::Path};

use serde_json::json;

use crate::harness::{
    Folder, Install, LEGACY, MODERN, OfficialClient, assert_mentions, each, eventually,
};

const READMES: usize = 300;

/// Copies in the READMEs of the installed npm packages, and then of Cargo's.
fn fill_with_readmes(brain: &Folder) {
    let npm = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/node_modules");
    let cargo =
        env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap().join(".cargo"), Into::into);
    let readmes = [npm, cargo.join("registry/src")].into_iter().flat_map(|root| {
        let readmes = Folder::new(&root)
            .files()
            .filter(|file| file.file_name().unwrap().eq_ignore_ascii_case("readme.md"));
        readmes.map(move |file| (file.strip_prefix(&root).unwrap().display().to_string(), file))
    });
    for (path, file) in readmes.take(READMES) {
        brain.write(&path, fs::read(file).unwrap());
    }
    assert_eq!(brain.notes().len(), READMES);
}

async fn lists_captures_finds_and_reads(client: OfficialClient, version: &str) {
    let install = Install::new().await;
    fill_with_readmes(&install.brain());
    let key = install.key("chat").await;
    let server = install.serve().await;
    let call = |name, arguments| json!({"method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let readme = "express/Readme.md";
    let query = "express fast unopinionated minimalist web framework";
    let is_indexed =
        async || server.agent(&key).find(query).await.iter().any(|path| path == readme);
    eventually("the folder is indexed", is_indexed).await;

    let steps = json!([
        {"method": "tools/list"},
        call("capture", json!({"content": "The quokka feeds at dusk 🌙", "tags": ["zoo"]})),
        call("brain_query", json!({"query": "When does the quokka feed?"})),
        call("brain_read", json!({"path": "$2/structuredContent/results/0/path"})),
        call("brain_read", json!({"path": readme})),
        call("capture", json!({"content": "Salaries", "classification": "confidential"})),
    ]);
    let report = client.run(&server, &key, steps).await;
    assert_eq!(report["protocolVersion"], version, "{report}");
    let result = |step: usize| {
        let outcome = &report["results"][step];
        outcome
            .get("result")
            .unwrap_or_else(|| panic!("step {step}: {outcome} {}", report["error"]))
    };

    assert_eq!(each(&result(0)["tools"], "name"), server.agent(&key).tools().await);
    let path = result(1)["structuredContent"]["path"].as_str().unwrap();
    assert_eq!(result(2)["structuredContent"]["results"][0]["path"], path);
    assert_mentions(result(3)["structuredContent"]["content"].as_str().unwrap(), "at dusk 🌙");
    assert_eq!(result(4)["structuredContent"]["content"], install.brain().read(readme));
    assert_eq!(result(5)["isError"], true);
    assert_eq!(result(5)["_meta"]["doorward/receipt"]["verdict"], "confidential_refused");
}

#[tokio::test]
#[ignore = "needs the Python client"]
async fn the_python_client_works_in_the_legacy_era() {
    lists_captures_finds_and_reads(OfficialClient::PythonLegacy, LEGACY).await;
}

#[tokio::test]
#[ignore = "needs the Python client"]
async fn the_python_client_works_in_the_modern_era() {
    lists_captures_finds_and_reads(OfficialClient::PythonModern, MODERN).await;
}

#[tokio::test]
#[ignore = "needs the TypeScript clients"]
async fn the_first_typescript_client_works() {
    lists_captures_finds_and_reads(OfficialClient::TypeScriptV1, LEGACY).await;
}

#[tokio::test]
#[ignore = "needs the TypeScript clients"]
async fn the_second_typescript_client_works_in_the_legacy_era() {
    lists_captures_finds_and_reads(OfficialClient::TypeScriptV2, LEGACY).await;
}

#[tokio::test]
#[ignore = "needs the TypeScript clients"]
async fn the_second_typescript_client_works_in_the_modern_era() {
    lists_captures_finds_and_reads(OfficialClient::TypeScriptV2Modern, MODERN).await;
}
