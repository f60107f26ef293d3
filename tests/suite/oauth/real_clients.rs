//! Claude Code, Codex and mcp-remote, with no account and no model. An owner consents in Chromium.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio, time::Duration};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::TcpSocket,
    process::{Child, ChildStdout, Command},
    time::timeout,
};

use crate::harness::{
    Caddy, Install, LEGACY, PASSWORD, Server, assert_mentions, eventually, in_browser,
    interop_folder,
};

const TOKEN_LIFE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(600);
const CODEX_SETTINGS: &str = "check_for_update_on_startup = false
mcp_oauth_credentials_store = 'file'
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false }";

/// A server, and the scratch home of its clients.
struct ClientMachine {
    url: String,
    /// Their proxy for every other host. Nothing listens there, so nothing leaves the machine.
    closed_port: TcpSocket,
    _running: (Server, Option<Caddy>),
    install: Install,
}

/// A client that speaks JSON-RPC on its standard input and output.
struct Conversation {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl ClientMachine {
    async fn behind(mut proxy: Option<Caddy>) -> Self {
        let public_url = proxy.as_ref().map(|it| format!("public_url = '{}'", it.url()));
        let oauth = format!("[oauth]\naccess_token_ttl = '{}s'", TOKEN_LIFE.as_secs());
        let install = Install::with(&format!("{}\n{oauth}", public_url.unwrap_or_default())).await;
        install.user("ada --role owner");
        let server = install.serve().await;
        if let Some(proxy) = &mut proxy {
            proxy.start(&install, server.url()).await;
        }
        install.files.write("browser", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
        fs::set_permissions(install.files.path("browser"), fs::Permissions::from_mode(0o755))
            .unwrap();
        let closed_port = TcpSocket::new_v4().unwrap();
        closed_port.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("{}/mcp", proxy.as_ref().map_or(server.url().to_owned(), Caddy::url));
        Self { url, closed_port, _running: (server, proxy), install }
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let (files, programs) = (&self.install.files, interop_folder().join("node_modules/.bin"));
        let mut command = Command::new(program);
        command.args(arguments).current_dir(files.path("")).env_clear().kill_on_drop(true);
        command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        command.env("HOME", files.path("")).env("BROWSER", files.path("browser"));
        command.env("HTTPS_PROXY", format!("http://{}", self.closed_port.local_addr().unwrap()));
        command.env("NO_PROXY", "127.0.0.1,localhost");
        for switch in
            ["DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
        {
            command.env(switch, "1");
        }
        if self.url.starts_with("https") {
            command.envs(
                ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"].map(|it| (it, files.path("ca.crt"))),
            );
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> String {
        let mut child = self.command(program, arguments).spawn().unwrap();
        let _still_open = child.stdin.take();
        let output = timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
        let said = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{program} {arguments:?}: {said}");
        said
    }

    fn converse(&self, program: &str, arguments: &[&str]) -> Conversation {
        let mut child = self.command(program, arguments).spawn().unwrap();
        Conversation { answers: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// Follows the link that a client has just opened.
    async fn consent(&self) {
        let opened = self.install.files.path("opened");
        let link = || fs::read_to_string(&opened).unwrap_or_default();
        eventually("the client opens a browser", async || link().ends_with('\n')).await;
        in_browser(
            "consent.ts",
            json!({"url": link().trim(), "name": "ada", "password": PASSWORD}),
        )
        .await;
        fs::remove_file(opened).unwrap();
    }

    async fn assert_each_signed_in_once_and_refreshed(&self, clients: usize, captures: usize) {
        let ledger = self.install.ledger().await;
        let count = |event| ledger.iter().filter(|entry| entry["event"] == event).count();
        assert_eq!([count("oauth.granted"), count("oauth.ended")], [clients, 0]);
        let refreshed = "SELECT connection FROM oauth_families WHERE revision > 1";
        assert_eq!(self.install.database.texts(refreshed).await.len(), clients);
        assert_eq!(self.install.brain().notes().len(), captures);
    }

    async fn claude_code(&self) {
        self.run(
            "claude",
            &["mcp", "add", "--scope", "user", "--transport", "http", "doorward", &self.url],
        )
        .await;
        // It signs in only on a terminal.
        let login = self.run("script", &["-qec", "claude mcp login doorward", "/dev/null"]);
        tokio::join!(login, self.consent());
        for pause in [Duration::ZERO, TOKEN_LIFE] {
            tokio::time::sleep(pause).await;
            let listed = self.run("claude", &["mcp", "list"]).await;
            assert!(listed.trim_end().ends_with(" Connected"), "{listed}");
        }
    }

    async fn codex(&self) {
        let server =
            format!("[mcp_servers.doorward]\nurl = '{}'\nstartup_timeout_sec = 120", self.url);
        self.install.files.write(".codex/config.toml", format!("{CODEX_SETTINGS}\n{server}\n"));
        tokio::join!(self.run("codex", &["mcp", "login", "doorward"]), self.consent());

        let mut codex = self.converse("codex", &["app-server"]);
        codex.ask("initialize", json!({"clientInfo": {"name": "test", "version": "1"}})).await;
        codex.send(json!({"method": "initialized"})).await;
        let status = codex.ask("mcpServerStatus/list", json!({})).await;
        assert!(status["data"][0]["tools"]["capture"].is_object(), "{status}");
        let thread = codex.ask("thread/start", json!({})).await["thread"]["id"].take();
        for pause in [Duration::ZERO, TOKEN_LIFE] {
            tokio::time::sleep(pause).await;
            let call = json!({"threadId": thread, "server": "doorward", "tool": "capture", "arguments": {"content": "Heron"}});
            assert_mentions(&codex.ask("mcpServer/tool/call", call).await.to_string(), ".md");
        }
    }

    async fn mcp_remote(&self) {
        let mut remote = self.converse("mcp-remote", &[&self.url, "--auth-timeout", "300"]);
        let client = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": client});
        tokio::join!(remote.ask("initialize", hello), self.consent());
        remote.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        assert_mentions(&remote.ask("tools/list", json!({})).await.to_string(), "brain_query");
        for pause in [Duration::ZERO, TOKEN_LIFE] {
            tokio::time::sleep(pause).await;
            let call = json!({"name": "capture", "arguments": {"content": "Egret"}});
            assert_mentions(&remote.ask("tools/call", call).await.to_string(), ".md");
        }
    }
}

impl Conversation {
    async fn send(&mut self, message: Value) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
    }

    async fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = rand::random::<u16>();
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await;
        loop {
            let line = timeout(PATIENCE, self.answers.next_line()).await.unwrap().unwrap();
            let mut message: Value =
                serde_json::from_str(&line.expect("the client is running")).unwrap();
            if message["id"] == id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs Claude Code and Chromium"]
async fn claude_code_signs_in_connects_and_refreshes() {
    let machine = ClientMachine::behind(None).await;
    machine.claude_code().await;
    machine.assert_each_signed_in_once_and_refreshed(1, 0).await;
}

#[tokio::test]
#[ignore = "needs Codex and Chromium"]
async fn codex_signs_in_lists_calls_and_refreshes() {
    let machine = ClientMachine::behind(None).await;
    machine.codex().await;
    machine.assert_each_signed_in_once_and_refreshed(1, 2).await;
}

#[tokio::test]
#[ignore = "needs mcp-remote and Chromium"]
async fn mcp_remote_signs_in_lists_calls_and_refreshes() {
    let machine = ClientMachine::behind(None).await;
    machine.mcp_remote().await;
    machine.assert_each_signed_in_once_and_refreshed(1, 2).await;
}

#[tokio::test]
#[ignore = "needs those clients, Chromium and Caddy"]
async fn all_three_do_the_same_over_https_behind_caddy() {
    let machine = ClientMachine::behind(Some(Caddy::reserve())).await;
    machine.claude_code().await;
    machine.codex().await;
    machine.mcp_remote().await;
    machine.assert_each_signed_in_once_and_refreshed(3, 4).await;
}
