//! `doorward init`, and `doorward call` with which a new user first tries it.

use std::fs;

use serde_json::{Value, json};

use crate::console::invitation;
use crate::harness::{
    FakeUpstream, Install, WebPage, assert_mentions, captured, each, in_browser, interop_folder,
};

const TOKEN: &str = "a-token-that-must-not-be-in-the-toml";

/// A home with a vault that Obsidian knows, and no config.
fn new_home() -> Install {
    let mut install = Install::on_sqlite("");
    fs::remove_file(install.files.path("doorward.toml")).unwrap();
    install.set_env("DOORWARD_DATA_DIR", "data");
    install.set_env("DOORWARD_LISTEN", "127.0.0.1:0");
    // Nothing is there, should a test ask for a download.
    install.set_env("HF_ENDPOINT", "file:///");
    for note in ["Private/Health/Blood.md", "Work/02 Clients/Acme.md", "Work/Plan.md", "Odds/A.md"]
    {
        install.files.write(&format!("Documents/My \"vault\"/{note}"), "The merger");
    }
    let vaults = json!({"vaults": {
        "a": {"path": install.files.path("Documents/My \"vault\""), "ts": 2},
        "b": {"path": install.files.path("gone"), "ts": 3},
    }});
    install.files.write(".config/obsidian/obsidian.json", format!("\u{feff}{vaults}"));
    install
}

fn with_clients(install: &Install, upstream: &FakeUpstream) {
    let web =
        json!({"url": upstream.url(), "headers": {"Authorization": format!("Bearer {TOKEN}")}});
    install.files.write(".claude.json", json!({"mcpServers": {"web": web}}).to_string());
    install.files.write(".cursor/mcp.json", json!({"mcpServers": {"web": web}}).to_string());
    let codex = format!("model = 'any'\r\n[mcp_servers.Web]\r\nurl = '{}'\r\n", upstream.url());
    install.files.write(".codex/config.toml", codex);
    install.files.write(".config/Code/User/mcp.json", "{ broken");
}

fn config_of(install: &Install) -> Value {
    toml_edit::de::from_str(&install.files.read("doorward.toml")).unwrap()
}

#[tokio::test]
async fn on_a_terminal_it_asks_and_writes_what_it_was_told() {
    let (install, upstream) = (new_home(), FakeUpstream::new());
    with_clients(&install, &upstream);
    let (vault, folders) = ("\n", "perhaps\nYES\nn\nMisspelt\n../\nodds/\n\n");
    let (clients, closed, model) = ("y\n\n", "\ny\n", "n\n");
    let exit =
        install.run_at_a_terminal("init", &[vault, folders, clients, closed, model].concat());
    assert_eq!(exit.code, Some(0), "{exit:?}");
    for said in ["answer y or n", "there is no folder", "it is not JSON", "doorward serve"] {
        assert_mentions(&exit.stderr, said);
    }
    assert_mentions(&exit.stdout, "ok    brain: 4 notes");

    let config = config_of(&install);
    assert_eq!(config["brain"]["confidential_folders"], json!(["Private", "Odds"]));
    assert_eq!(config["flow"], json!({"confidential": "hold", "untrusted": "hold"}));
    assert_eq!((&config["secrets"]["detect"], &config["search"]), (&json!(true), &json!({})));
    assert_eq!(config["upstreams"]["web"]["zone"], Value::Null);
    assert_eq!(config["upstreams"]["web-2"]["zone"], "sovereign");
    assert_eq!(config["tools"], json!([{"match": "web-2_*", "sends": false}]));
    assert!(!install.files.read("doorward.toml").contains(TOKEN));

    let mut names = each(&install.list("connection list").await, "name");
    names.sort();
    assert_eq!(names, ["claude-code", "codex", "cursor", "vs-code"]);
    let agent = install.serve().await;
    let agent = agent.agent(&captured(&exit.stdout, r#"claude mcp add .*Bearer (\S+)""#));
    assert_eq!(agent.await_found("merger").await.len(), 2);
}

#[tokio::test]
async fn with_nobody_to_ask_it_uses_and_downloads_nothing_that_it_found() {
    let (install, upstream) = (new_home(), FakeUpstream::new());
    with_clients(&install, &upstream);
    install.succeeds("init").await;
    let config = config_of(&install);
    assert_eq!(
        [&config["brain"]["path"], &config["search"]["model"], &config["upstreams"]],
        [&Value::Null; 3]
    );
    assert_eq!(upstream.count_requests(), 0);

    fs::remove_file(install.files.path("doorward.toml")).unwrap();
    install.files.write(
        ".mcp.json",
        json!({"mcpServers": {"cloned": {"command": "touch ran"}}}).to_string(),
    );
    assert_mentions(&install.run("init --yes --model none").await.stderr, "cloned  (touch)");
    assert!(
        config_of(&install)["upstreams"]["cloned"].is_null() && !install.files.path("ran").exists()
    );
}

#[tokio::test]
async fn with_yes_it_takes_each_suggestion_and_a_failed_check_still_ends_in_keys() {
    let install = new_home();
    let files = json!({"command": "no-such-program", "args": [install.files.path("Documents")]});
    install.files.write(
        "servers.json",
        json!({"servers": {"files": files, "rest": {"command": "mcp-Obsidian", "disabled_tools": ["delete"]}}})
            .to_string(),
    );
    let exit = install.run("init --yes --import servers.json").await;
    assert_eq!(exit.code, Some(0));
    assert_mentions(&exit.stderr, "2 of the checks failed");
    assert_mentions(&exit.stdout, "For Claude Desktop");
    assert_mentions(&exit.stderr, "only some of its tools");
    assert!(!exit.stderr.contains("Now start") && !exit.stderr.contains("reaches the notes"));

    let config = config_of(&install);
    assert_eq!(config["brain"]["confidential_folders"], json!(["Private", "Work/02 Clients"]));
    assert_eq!(config["search"]["model"], "sentence-transformers/all-MiniLM-L6-v2");
    assert_eq!(config["upstreams"]["rest"]["classification"], "confidential");
    let files = &config["upstreams"]["files"];
    assert_eq!((&files["classification"], &files["zone"]), (&json!("confidential"), &Value::Null));
}

#[tokio::test]
async fn it_overwrites_nothing_and_leaves_nothing_behind_when_it_stops_early() {
    let install = new_home();
    install.skip_final_verification();
    install.files.write("empty.json", "");
    install.files.write("broken.toml", format!("token = {TOKEN}"));
    assert_mentions(&install.run_at_a_terminal("init", "y\n").stderr, "nothing was written");
    for (arguments, cause) in [
        ("--vault absent", "there is no folder"),
        ("--import absent.json", "cannot read absent.json"),
        ("--import broken.toml", "it is not TOML, at line 1"),
        ("--import empty.json", "it has no server"),
        ("--config absent/doorward.toml", "there is no folder"),
    ] {
        let said = install.fails(&format!("init --yes {arguments}")).await;
        assert!(said.contains(cause) && !said.contains(TOKEN), "{said}");
    }
    assert!(["doorward.toml", "data", "secrets"].iter().all(|it| !install.files.path(it).exists()));

    assert_mentions(&install.serve().await.stderr(), "doorward init");
    for _twice in 0..2 {
        install.succeeds("init --yes --model none").await;
        let written = install.files.read("doorward.toml");
        assert_mentions(&install.fails("init --yes").await, "never overwrites");
        assert_eq!(install.files.read("doorward.toml"), written);
        fs::remove_file(install.files.path("doorward.toml")).unwrap();
    }
}

#[tokio::test]
async fn call_prints_a_result_as_harmless_text_and_fails_on_a_refusal() {
    let mut install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve_at_a_known_port().await;
    assert_mentions(&install.fails("call brain_list").await, "DOORWARD_API_KEY");
    install.set_env("DOORWARD_API_KEY", &key);
    install.brain().write("Note.md", "Heron\u{1b}[2J");
    let read = install.succeeds(r#"call brain_read {"path":"Note.md"}"#).await;
    assert!(read.contains("Heron") && !read.contains('\u{1b}'), "{read}");
    assert_eq!(
        install.list("call brain_list").await["_meta"]["doorward/receipt"]["verdict"],
        "allowed"
    );
    for (arguments, cause) in [
        (r#"brain_delete {"path":"Note.md"}"#, "/console/approvals/"),
        (r#"brain_read {"path":1,"path":2}"#, "cannot read the arguments"),
        ("no_such_tool", "tool"),
    ] {
        assert_mentions(&install.fails(&format!("call {arguments}")).await, cause);
    }
    drop(server);
    install.fails("call brain_list").await;
}

#[tokio::test]
#[ignore = "needs Node, Chromium and the reference servers"]
async fn five_commands_lead_to_a_held_leak_that_is_approved_in_a_browser() {
    let (mut install, page) = (new_home(), WebPage::serve().await);
    install.files.write("shared/empty", "");
    let node = |name: &str, argument| {
        let script = format!("node_modules/@modelcontextprotocol/server-{name}/dist/index.js");
        json!({"command": "node", "args": [interop_folder().join(script), argument]})
    };
    let fetch = json!({"command": std::env::var("TEST_FETCH_SERVER").unwrap(), "args": ["--ignore-robots-txt", "--allow-private-ips"]});
    let servers = json!({"fetch": fetch, "files": node("filesystem", "shared"), "memory": node("memory", "")});
    install.files.write(".claude.json", json!({"mcpServers": servers}).to_string());

    install.succeeds("init --yes --model none").await;
    // On a busy machine, Chromium may take longer than a person.
    install.set_env("DOORWARD_APPROVALS__WAIT", "10m");
    let server = install.serve().await;
    let key = install.key("local --zone sovereign").await;
    install.set_env("DOORWARD_API_KEY", &key);
    let call = format!("call --url {}", server.url());
    install.succeeds(&format!(r#"{call} brain_read {{"path":"Private/Health/Blood.md"}}"#)).await;
    let mut leak = install.spawn(&format!("{call} fetch_fetch {}", page.arguments("merger")));

    let link = leak.announcement("Decide at ").await;
    assert!(!page.was_sent("merger"));
    let job =
        json!({"invitation": format!("{}{}", server.url(), invitation(&server)), "link": link});
    assert_mentions(&in_browser("console/held-leak.ts", job).await, "read Private/Health/Blood.md");
    assert!(leak.exit().await.success() && page.was_sent("merger"));
    assert_mentions(&leak.stdout(), WebPage::TEXT);
}
