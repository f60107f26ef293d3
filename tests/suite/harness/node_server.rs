use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::timeout,
};

use super::wait::DEADLINE;

pub fn interop_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop")
}

/// One of the servers in `tests/interop`. Dropping it kills it.
pub struct NodeServer {
    _child: Child,
    /// Its MCP endpoint.
    pub url: String,
}

impl NodeServer {
    /// The upstream that has what the conformance suite calls by name.
    pub async fn conformance_upstream() -> Self {
        Self::start(&["conformance-upstream.ts", "0"]).await
    }

    /// Passes every request on to `target`, with `token` as its credential.
    pub async fn bearer_proxy(target: &str, token: &str) -> Self {
        Self::start(&["bearer-proxy.ts", target, token]).await
    }

    /// Ends TLS for the replicas that `folder` names, and leaves `proxy.crt` there; see `tls-proxy.ts`.
    pub async fn tls_proxy(folder: &Path) -> Self {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=proxy \
            -addext subjectAltName=IP:127.0.0.1 -keyout proxy.key -out proxy.crt";
        let mut openssl = Command::new("openssl");
        openssl.args(request.split_whitespace()).current_dir(folder);
        assert!(openssl.output().await.unwrap().status.success());
        let proxy = Self::start(&["tls-proxy.ts", folder.to_str().unwrap()]).await;
        Self { url: proxy.url.replacen("http", "https", 1), ..proxy }
    }

    /// The config that mounts this server with its names unchanged.
    pub fn mounted(&self) -> String {
        format!("[upstreams.fixture]\nurl = '{}'\nprefix = ''", self.url)
    }

    /// Anyone's server, which `loopback.ts` keeps on a free port of this machine.
    pub async fn from_package(script: &str, arguments: &[&str]) -> Self {
        let script = format!("node_modules/@modelcontextprotocol/{script}");
        Self::start(&[&["--import", "./loopback.ts", &script], arguments].concat()).await
    }

    pub(super) async fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new("node");
        command.args(arguments).current_dir(interop_folder()).stdout(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = timeout(DEADLINE, lines.next_line()).await.unwrap().unwrap();
        let port = line.as_deref().and_then(|line| line.strip_prefix("listening "));
        let url = format!("http://127.0.0.1:{}/mcp", port.expect("the server names its port"));
        Self { _child: child, url }
    }
}
