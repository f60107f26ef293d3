use std::{path::Path, process::Stdio};

use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::{Server, browser::PATIENCE};

/// One of the official MCP clients, run by its driver in `tests/interop`.
#[derive(Debug, Clone, Copy)]
pub enum OfficialClient {
    PythonLegacy,
    PythonModern,
    TypeScriptV1,
    TypeScriptV2,
    TypeScriptV2Modern,
}

impl OfficialClient {
    /// Takes the steps against the server, and returns the report that `client.py` describes.
    pub async fn run(self, server: &Server, token: &str, steps: Value) -> Value {
        self.take(json!({"url": format!("{}/mcp", server.url()), "token": token, "steps": steps}))
            .await
    }

    /// The same, against a server of the client's own over stdio.
    pub async fn run_directly(self, command: &Value, steps: Value) -> Value {
        self.take(json!({"command": command, "steps": steps})).await
    }

    /// The same, through `doorward stdio`.
    pub async fn run_bridged(self, server: &Server, token: &str, steps: Value) -> Value {
        let command = [env!("CARGO_BIN_EXE_doorward"), "stdio", "--url", server.url()];
        self.take(json!({"command": command, "env": {"DOORWARD_API_KEY": token}, "steps": steps}))
            .await
    }

    pub async fn take(self, job: Value) -> Value {
        self.take_trusting(job, None).await
    }

    /// Any job, with the client trusting this certificate.
    pub async fn take_trusting(self, mut job: Value, certificate: Option<&Path>) -> Value {
        let (program, driver, flavor) = match self {
            Self::PythonLegacy => ("python", "client.py", "legacy"),
            Self::PythonModern => ("python", "client.py", "modern"),
            Self::TypeScriptV1 => ("node", "client.ts", "v1"),
            Self::TypeScriptV2 => ("node", "client.ts", "v2"),
            Self::TypeScriptV2Modern => ("node", "client.ts", "v2-modern"),
        };
        job["flavor"] = flavor.into();

        let mut command = Command::new(program);
        command
            .arg(driver)
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop"));
        if let Some(file) = certificate {
            command.env("SSL_CERT_FILE", file).env("NODE_EXTRA_CA_CERTS", file);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        child.stdin.take().unwrap().write_all(job.to_string().as_bytes()).await.unwrap();
        let output = timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
            panic!("{self:?} gave no report: {}", String::from_utf8_lossy(&output.stderr))
        })
    }
}
