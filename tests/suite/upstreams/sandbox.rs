//! Children confined by Landlock. These need Linux 6.2 or later.

use serde_json::{Value, json};

use crate::harness::{Install, Mounted, WebPage, assert_mentions, interop_folder};

const NOTE: &str = "data/brains/default/Plan.md";

async fn with_folders(config: &str) -> Install {
    let install = Install::with(config).await;
    for file in [NOTE, "docs/open.txt", "out/open.txt"] {
        install.files.write(file, if file == NOTE { "quokka" } else { "Heron" });
    }
    install
}

/// The server itself is allowed all three folders, so that only the sandbox stops it.
async fn assert_filesystem_server_is_confined(command: Value, settings: &str) {
    let config = format!(
        "[upstreams.files]\ncommand = {command}\nsandbox = {{ read = ['docs'], write = ['out'] }}\n{settings}"
    );
    let mounted = Mounted::on(with_folders(&config).await, "files_write_file").await;
    mounted.install.succeeds("connection set chat --trust 100").await;
    let call = async |tool, file| {
        mounted
            .agent
            .call(tool, json!({"path": mounted.install.files.path(file), "content": "New"}))
            .await
    };

    assert_eq!(call("files_read_text_file", "docs/open.txt").await.text, "Heron");
    call("files_write_file", "out/new.txt").await.assert_allowed();
    for (tool, file) in [
        ("files_read_text_file", NOTE),
        ("files_list_directory", "data"),
        ("files_write_file", "docs/new.txt"),
        ("files_write_file", NOTE),
    ] {
        assert_mentions(&call(tool, file).await.text, "EACCES");
    }
    assert_eq!(mounted.install.files.read(NOTE), "quokka");
}

#[tokio::test]
#[ignore = "needs Landlock, Node and the packages in tests/interop"]
async fn the_real_filesystem_server_cannot_read_the_vault() {
    let script =
        interop_folder().join("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    assert_filesystem_server_is_confined(json!(["node", script, "docs", "out", "data"]), "").await;
}

/// Where packages come from, which a child would not inherit.
fn registry_settings() -> String {
    let names = ["NPM_CONFIG_REGISTRY", "UV_DEFAULT_INDEX", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];
    let set = names
        .into_iter()
        .filter_map(|name| Some(format!("env.{name} = {:?}\n", std::env::var(name).ok()?)));
    set.collect()
}

#[tokio::test]
#[ignore = "needs Landlock, Node and a package registry"]
async fn a_server_from_npx_needs_no_more_than_its_folders() {
    let command = json!([
        "npx",
        "-y",
        "@modelcontextprotocol/server-filesystem@2026.8.31",
        "docs",
        "out",
        "data"
    ]);
    assert_filesystem_server_is_confined(command, &registry_settings()).await;
}

#[tokio::test]
#[ignore = "needs Landlock, uv and a package registry"]
async fn a_server_from_uvx_reaches_the_network_only_if_it_may() {
    let page = WebPage::serve().await;
    for network in [false, true] {
        let config = format!(
            "[upstreams.web]\ncommand = ['uvx', 'mcp-server-fetch@2026.10.24', '--ignore-robots-txt', '--allow-private-ips']\n\
             default_risk = 'read'\nsandbox = {{ network = {network} }}\n{}",
            registry_settings()
        );
        let mounted = Mounted::offering("web_fetch", &config).await;

        let fetched = mounted.agent.call("web_fetch", page.arguments("Egret")).await;

        assert_eq!(page.was_sent("Egret"), network, "{fetched:?}");
    }
}

#[tokio::test]
async fn a_sandbox_that_would_include_the_vault_or_a_missing_folder_stops_its_upstream() {
    for (folder, cause) in [
        (".", "its sandbox would include"),
        ("data/brains", "its sandbox would include"),
        ("keys", "would include the signing key"),
        ("tokens", "would include a secret"),
        ("gone", "gone"),
    ] {
        let config = format!(
            "signing_key.file = 'keys/sign'\ntoken.file = 'tokens/agent'\n[upstreams.files]\ncommand = ['sh', '-c', 'echo > ran']\nsandbox = {{ write = ['{folder}'] }}"
        );
        let install = with_folders(&config).await;
        install.files.write("keys/sign", "ab".repeat(32));
        install.files.write("tokens/agent", "cd".repeat(32));

        assert_mentions(&install.fails("check").await, cause);
        assert!(!install.files.path("ran").exists());
    }
}

#[tokio::test]
#[ignore = "needs Landlock, Node and the packages in tests/interop"]
async fn a_child_for_each_connection_has_a_home_of_its_own_that_outlives_a_change_of_command() {
    let script =
        interop_folder().join("node_modules/@modelcontextprotocol/server-memory/dist/index.js");
    let config = |argument| {
        let command =
            json!(["sh", "-c", "MEMORY_FILE_PATH=$HOME/graph exec node $0", script, argument]);
        format!("[upstreams.memory]\ncommand = {command}\nisolation = 'connection'\nsandbox = {{}}")
    };
    let mut mounted = Mounted::offering("memory_read_graph", &config("one")).await;
    let entities =
        json!({"entities": [{"name": "Heron", "entityType": "bird", "observations": []}]});
    mounted.agent.call("memory_create_entities", entities).await.assert_allowed();

    assert!(mounted.reload(&config("two")).await);

    assert_mentions(&mounted.call("memory_read_graph").await.text, "Heron");
    assert_eq!(
        mounted.caller("other").await.call("memory_read_graph", json!({})).await.result()["entities"],
        json!([])
    );
}
