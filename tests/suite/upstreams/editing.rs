//! `upstream import`, `add` and `remove`, and `reload`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{
    FakeUpstream, Install, Mounted, Script, assert_mentions, each, interop_folder,
};

const TOKEN: &str = "k3Jx9QmZ7vTq2LwP";

fn guarded() -> FakeUpstream {
    FakeUpstream::with(Script { token: Some(TOKEN), ..Script::default() })
}

#[tokio::test]
async fn a_clients_file_is_imported_as_it_is_really_saved() {
    let (plain, wrapped, by_variable) = (FakeUpstream::new(), guarded(), guarded());
    let mut install = Install::with("# Mine, and to be kept.\n").await;
    install.set_env("TRACKER_TOKEN", TOKEN);
    let file = format!(
        r#"{{
  // As VS Code has it.
  "servers": {{
    "My Notes": {{ "type": "http", "url": "{}", }},
    "wrapped": {{ "command": "npx", "args": ["-y", "mcp-remote@latest", "{}", "--header", "Authorization:${{AUTH}}"],
      "env": {{ "AUTH": "Bearer {TOKEN}" }} }},
    "Tracker": {{ "url": "{}", "headers": {{ "Authorization": "Bearer ${{env:TRACKER_TOKEN}}" }} }},
    /* These three start nothing. */
    "asks": {{ "command": "server", "env": {{ "KEY": "${{input:key}}" }} }},
    "off": {{ "command": "server", "disabled": true }},
    "door": {{ "command": "/usr/local/bin/doorward", "args": ["stdio"] }}
  }}
}}"#,
        plain.url(),
        wrapped.url(),
        by_variable.url()
    );
    install.files.write("mcp.json", format!("\u{feff}{}", file.replace('\n', "\r\n")));
    let mounted = Mounted::on(install, "capture").await;
    let install = &mounted.install;

    let imported = install.run("upstream import mcp.json").await;

    assert_mentions(&imported.stderr, "Skipped `door`: it is Doorward itself");
    assert_mentions(&imported.stderr, "${input:key}");
    let replacement: Value = serde_json::from_str(&imported.stdout).unwrap();
    assert_eq!(replacement["servers"]["doorward"]["type"], "http");
    for tool in ["my-notes_read", "wrapped_read", "tracker_read"] {
        mounted.await_working(tool).await;
    }
    assert_eq!(
        each(&install.list("upstream list").await, "state"),
        ["disabled", "up", "disabled", "up", "up"]
    );
    let config = install.files.read("doorward.toml");
    assert!(config.contains("# Mine, and to be kept.") && !config.contains(TOKEN), "{config}");
    let modes =
        install.files.files_holding(TOKEN).into_iter().filter(|it| !it.ends_with("mcp.json"));
    assert_eq!(
        Vec::from_iter(modes.map(|it| it.metadata().unwrap().permissions().mode() & 0o777)),
        [0o600; 2]
    );

    install.succeeds("upstream import mcp.json").await;
    assert_eq!(install.files.read("doorward.toml"), config);
}

#[tokio::test]
#[ignore = "needs Node and the Python reference servers"]
async fn five_real_servers_work_after_one_command() {
    let install = Install::new().await;
    install.files.write("project/plan.txt", "Heron");
    let project = install.files.path("project");
    assert!(
        std::process::Command::new("git")
            .arg("init")
            .arg(&project)
            .output()
            .unwrap()
            .status
            .success()
    );
    let script = |name| {
        interop_folder()
            .join(format!("node_modules/@modelcontextprotocol/server-{name}/dist/index.js"))
    };
    let servers = json!({"mcpServers": {
        "File System": {"command": "node", "args": [script("filesystem"), project]},
        "memory": {"command": "node", "args": [script("memory")], "env": {"MEMORY_FILE_PATH": project.join("graph.jsonl")}},
        "Everything": {"command": "node", "args": [script("everything")]},
        "git": {"command": std::env::var("TEST_GIT_SERVER").unwrap(), "args": ["--repository", project]},
        "fetch": {"command": std::env::var("TEST_FETCH_SERVER").unwrap()},
    }});
    install.files.write("claude_desktop_config.json", servers.to_string());
    let mounted = Mounted::on(install, "capture").await;

    mounted.install.succeeds("upstream import claude_desktop_config.json").await;

    mounted.await_offered("fetch_fetch", true).await;
    for (tool, arguments, said) in [
        ("file-system_read_text_file", json!({"path": project.join("plan.txt")}), "Heron"),
        ("memory_read_graph", json!({}), "entities"),
        ("everything_echo", json!({"message": "Egret"}), "Egret"),
        ("git_git_status", json!({"repo_path": project}), "plan.txt"),
    ] {
        mounted.await_offered(tool, true).await;
        assert_mentions(&mounted.agent.call(tool, arguments).await.text, said);
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_imported_changes_nothing_and_says_why() {
    let install = Install::new().await;
    let before = install.files.read("doorward.toml");
    let secret =
        json!({"mcpServers": {"a": {"url": "http://127.0.0.1:1/", "headers": {"Authorization": TOKEN, "a b": "c"}}}})
            .to_string();

    for (file, cause) in
        [("{\"servers\": {", "not JSON"), ("[]", "no server"), (&secret, "doorward.toml: ")]
    {
        install.files.write("mcp.json", file);
        assert_mentions(&install.fails("upstream import mcp.json").await, cause);
        assert_eq!(install.files.read("doorward.toml"), before);
    }

    assert_eq!(install.files.files_holding(TOKEN).len(), 1);
}

#[tokio::test]
async fn adding_and_removing_reach_a_running_server_and_one_tenant_alone() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("capture", "[tenants.acme.brain]").await;
    let (acme, add) = (
        mounted.caller("chat --tenant acme").await,
        format!("upstream add up --url {}", upstream.url()),
    );

    mounted.install.succeeds(&add).await;
    mounted.await_working("up_read").await;
    assert!(!acme.tools().await.contains(&"up_read".to_owned()));
    assert_mentions(&mounted.install.fails(&add).await, "already");
    assert_mentions(
        &mounted.install.fails("upstream remove up --tenant acme").await,
        "no upstream `up`",
    );

    mounted.install.succeeds("upstream remove up").await;
    mounted.await_offered("up_read", false).await;
}

#[tokio::test]
async fn reload_returns_once_the_server_has_taken_the_config_or_says_why_not() {
    let mounted = Mounted::offering("capture", "").await;

    mounted.install.configure("[[tools]]\nmatch = 'capture'\nforbidden = true");
    mounted.install.succeeds("reload").await;
    mounted.agent.capture("Text").await.assert_refused("forbidden_tool");

    mounted.install.configure("[[tools]]\nmatch = 'capture'\nforbiden = true");
    assert_mentions(&mounted.install.fails("reload").await, "forbiden");
    mounted.install.configure("");
}

#[tokio::test]
async fn a_secret_in_any_wrapping_stays_out_of_the_config_and_a_bad_entry_stops_no_other() {
    let install = Install::new().await;
    let env = json!({
     "HEADERS": r#"{"Authorization":"Bearer quokka"}"#, "DSN": "Server=x;Password=quokka",
     "DB_PASSWORD": "/quokka", "APP_SECRET": ".quokka", "MODE": "plain",
    });
    let good =
        json!({"command": "server", "args": ["--config", r#"{"apiKey": "quokka"}"#], "env": env});
    install.files.write(
        "mcp.json",
        json!({"mcpServers": {"bad": {"url": "ws://x"}, "good": good}}).to_string(),
    );

    assert_mentions(&install.run("upstream import mcp.json").await.stderr, "Skipped `bad`");

    let config = install.files.read("doorward.toml");
    assert!(config.contains("plain") && !config.contains("quokka"), "{config}");
    assert_mentions(&install.run("upstream remove good").await.stderr, "secrets/good-DSN is kept");
}

#[tokio::test]
async fn removing_takes_only_the_comment_that_is_about_it() {
    let (first, last) = (
        "[upstreams.a]\ncommand = ['a']\n\n# Work\n# [upstreams.old]\n",
        "\n[upstreams.c]\ncommand = ['c']\n",
    );
    let install =
        Install::with(&format!("{first}\n# About b\n[upstreams.b]\ncommand = ['b']\n{last}")).await;

    install.succeeds("upstream remove b").await;

    assert_mentions(&install.files.read("doorward.toml"), &format!("{first}{last}"));
}
