use std::{collections::HashMap, env, net::TcpListener, process::Command};

use tempfile::TempDir;
use tokio::net::TcpStream;

use super::{eventually, process::Process};

/// A real OTLP receiver, `rotel`, that prints the spans it gets.
pub struct Collector {
    pub url: String,
    process: Process,
    _folder: TempDir,
}

/// What is printed of one span, such as `Name` and `Parent ID`, and its attributes.
#[derive(Debug, Clone)]
pub struct Span(HashMap<String, String>);

impl Collector {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(env::var_os("TEST_ROTEL").expect("TEST_ROTEL is not set"));
        command.args(["start", "--exporter", "blackhole", "--otlp-grpc-endpoint", "127.0.0.1:0"]);
        command.args(["--otlp-http-endpoint", &address.to_string()]);
        command.args(["--debug-log", "traces", "--debug-log-verbosity", "detailed"]);
        let process = Process::spawn(command, folder.path().join("rotel.log"));
        eventually("rotel listens", async || TcpStream::connect(address).await.is_ok()).await;
        Self { url: format!("http://{address}"), process, _folder: folder }
    }

    pub fn printed(&self) -> String {
        self.process.stdout()
    }

    /// Waits until the trace has `count` spans.
    pub async fn trace(&self, id: &str, count: usize) -> Vec<Span> {
        let spans = || -> Vec<_> {
            let printed = self.printed();
            let all = printed.split("\nSpan #").skip(1).map(Span::read);
            all.filter(|span| span.get("Trace ID") == id).collect()
        };
        eventually(&format!("{id} has {count} spans"), async || spans().len() >= count).await;
        spans()
    }
}

impl Span {
    fn read(text: &str) -> Self {
        let fields = text.lines().filter_map(|line| line.split_once(':')).map(|(key, value)| {
            let value = value.trim().trim_start_matches("Str(").trim_end_matches(')');
            (key.trim().trim_start_matches("-> ").to_owned(), value.to_owned())
        });
        Self(fields.collect())
    }

    /// Empty if the span has no such field.
    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }
}
