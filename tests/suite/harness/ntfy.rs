use std::{net::TcpListener, process::Command};

use axum::http::Method;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpStream;

use super::{Folder, eventually, process::Process, request::Endpoint};

const TOPIC: &str = "doorward";

/// A real ntfy, with its default rate limit. Only one token may use it.
pub struct Ntfy {
    pub token: String,
    endpoint: Endpoint,
    _process: Process,
    _folder: TempDir,
}

impl Ntfy {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let config = format!(
            "listen-http: '{address}'\nbase-url: 'http://{address}'\ncache-file: cache.db\n\
             auth-file: users.db\nauth-default-access: deny-all\n"
        );
        Folder::new(folder.path()).write("server.yml", config);
        let ntfy = |arguments: &str| {
            let mut command = Command::new("ntfy");
            command.args(arguments.split(' ')).current_dir(&folder);
            command.env("NTFY_CONFIG_FILE", "server.yml").env("NTFY_PASSWORD", "not used");
            command
        };
        let process = Process::spawn(ntfy("serve"), folder.path().join("ntfy.log"));
        eventually("ntfy listens", async || TcpStream::connect(address).await.is_ok()).await;

        let said = ["user add --role=admin owner", "token add owner"].map(|arguments| {
            let output = ntfy(arguments).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        });
        let token = said[1].split(' ').find(|word| word.starts_with("tk_")).unwrap().to_owned();
        let endpoint = Endpoint::new(format!("http://{address}"));
        Self { token, endpoint, _process: process, _folder: folder }
    }

    /// The table of a sink `phone` that publishes here.
    pub fn config(&self, token: &str) -> String {
        let url = self.endpoint.url();
        format!(
            "[sinks.phone]\nkind = 'ntfy'\nurl = '{url}'\ntopic = '{TOPIC}'\ntoken = '{token}'\n"
        )
    }

    /// Reading counts against the rate limit too, so this is not for polling.
    pub async fn messages(&self) -> Vec<Value> {
        let request =
            self.endpoint.request(Method::GET, &format!("/{TOPIC}/json?poll=1&since=all"));
        let response = request.header("authorization", &format!("Bearer {}", self.token)).await;
        assert_eq!(response.status, 200, "{response:?}");
        response.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
