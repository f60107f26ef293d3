//! An MCP server over HTTP that does what its [`Script`] says, and remembers every request.

mod script;
mod tokens;
mod transport;

use std::sync::{Arc, Mutex};

use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::{net::TcpSocket, sync::watch};
use tokio_util::task::AbortOnDropHandle;

pub use self::script::{Answer, Era, Script, read_only_tool};
use super::{eventually, port::bind};

pub struct FakeUpstream {
    shared: Arc<Shared>,
    listening: Option<AbortOnDropHandle<()>>,
    /// Keeps the port from other tests while this upstream is down.
    port: TcpSocket,
}

struct Shared {
    script: watch::Sender<Script>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    requests: Vec<Received>,
    sessions: Vec<String>,
    connections: usize,
    held: usize,
    tokens: tokens::Tokens,
}

#[derive(Debug, Clone)]
pub struct Received {
    pub body: String,
    pub json: Value,
    pub headers: HeaderMap,
    /// Which TCP connection it came on, counting from 1.
    pub connection: usize,
    /// False if it was turned away for its token, session or era, so that nothing ran.
    pub was_admitted: bool,
}

impl FakeUpstream {
    pub fn new() -> Self {
        Self::with(Script::default())
    }

    pub fn with(script: Script) -> Self {
        let shared =
            Arc::new(Shared { script: watch::Sender::new(script), memory: Mutex::default() });
        let mut upstream = Self { shared, listening: None, port: bind(([127, 0, 0, 1], 0).into()) };
        upstream.resume();
        upstream
    }

    /// Its table in the config. Further settings may follow it.
    pub fn config(&self, name: &str) -> String {
        format!("[upstreams.{name}]\nurl = '{}'\n", self.url())
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.port.local_addr().unwrap())
    }

    pub fn change(&self, change: impl FnOnce(&mut Script)) {
        self.shared.script.send_modify(change);
    }

    /// How calls of this tool or method are answered from now on, those being held included.
    pub fn answer(&self, tool: &str, answer: Answer) {
        self.change(|script| drop(script.answers.insert(tool.to_owned(), answer)));
    }

    /// Cuts every connection, refuses new ones, and forgets its sessions.
    pub async fn stop(&mut self) {
        if let Some(listening) = self.listening.take() {
            listening.abort();
            listening.await.unwrap_err();
        }
        self.shared.memory.lock().unwrap().sessions.clear();
    }

    pub fn resume(&mut self) {
        let listener = bind(self.port.local_addr().unwrap()).listen(1024).unwrap();
        let serving = tokio::spawn(transport::serve(listener, self.shared.clone()));
        self.listening = Some(AbortOnDropHandle::new(serving));
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.resume();
    }

    /// Every request so far, admitted or not.
    pub fn requests(&self) -> Vec<Received> {
        self.shared.memory.lock().unwrap().requests.clone()
    }

    pub fn count_tokens(&self) -> usize {
        self.shared.memory.lock().unwrap().tokens.issued()
    }

    pub fn count_requests(&self) -> usize {
        self.shared.memory.lock().unwrap().requests.len()
    }

    pub fn admitted(&self, method: &str) -> Vec<Received> {
        let requests = self.requests().into_iter();
        requests
            .filter(|request| request.was_admitted && request.json["method"] == method)
            .collect()
    }

    /// The tool calls that ran.
    pub fn calls(&self) -> Vec<Received> {
        self.admitted("tools/call")
    }

    /// Waits until exactly `count` calls are at [`Answer::Hold`] with their connection open.
    pub async fn await_holding(&self, count: usize) {
        let holds = async || self.shared.memory.lock().unwrap().held == count;
        eventually(&format!("the upstream holds {count} calls"), holds).await;
    }
}
