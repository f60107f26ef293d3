use std::process::Command;

use super::{Install, eventually, port::bind, process::Process};

/// Caddy, ending TLS in front of a server. Its certificate is signed by `ca.crt` in the install's folder.
pub struct Caddy {
    /// Keeps the port from other tests. Caddy binds it too, as both allow that.
    port: tokio::net::TcpSocket,
    process: Option<Process>,
}

impl Caddy {
    pub fn reserve() -> Self {
        Self { port: bind(([127, 0, 0, 1], 0).into()), process: None }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.port.local_addr().unwrap())
    }

    pub async fn start(&mut self, install: &Install, server_url: &str) {
        let folder = install.files.path("");
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc";
        for rest in [
            "-subj /CN=ca -keyout ca.key -out ca.crt",
            "-subj /CN=proxy -CA ca.crt -CAkey ca.key -keyout proxy.key -out proxy.crt \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
        ] {
            let mut openssl = Command::new("openssl");
            openssl
                .args(new.split_whitespace().chain(rest.split_whitespace()))
                .current_dir(&folder);
            assert!(openssl.output().unwrap().status.success());
        }
        let site = format!(
            "{} {{\nbind 127.0.0.1\ntls proxy.crt proxy.key\nreverse_proxy {server_url}\n}}",
            self.url()
        );
        install.files.write(
            "Caddyfile",
            format!("{{\nadmin off\nauto_https off\npersist_config off\n}}\n{site}\n"),
        );
        let mut caddy = Command::new("caddy");
        caddy.arg("run").current_dir(&folder).env("HOME", &folder).env_remove("XDG_DATA_HOME");
        let process =
            self.process.insert(Process::spawn(caddy, install.files.path("logs/caddy.log")));
        eventually("Caddy serves", async || process.stderr().contains("serving initial")).await;
    }
}
