use serde_json::{Value, json};

use super::{Agent, Install, Reply, Server, Signal, eventually};

/// A server in front of upstreams, and a caller `chat` with the default zone and trust.
pub struct Mounted {
    pub agent: Agent,
    pub key: String,
    pub server: Server,
    pub install: Install,
}

impl Mounted {
    /// Returns once the server offers `tool`.
    pub async fn offering(tool: &str, config: &str) -> Self {
        Self::on(Install::with(config).await, tool).await
    }

    pub async fn on(install: Install, tool: &str) -> Self {
        let key = install.key("chat").await;
        let server = install.serve().await;
        let mounted = Self { agent: server.agent(&key), key, server, install };
        mounted.await_offered(tool, true).await;
        mounted
    }

    /// Another caller, from a name and any options of `key create`.
    pub async fn caller(&self, arguments: &str) -> Agent {
        self.server.agent(&self.install.key(arguments).await)
    }

    /// Calls with no arguments.
    pub async fn call(&self, tool: &str) -> Reply {
        self.agent.call(tool, json!({})).await
    }

    /// The names on offer that start with `prefix`.
    pub async fn offered(&self, prefix: &str) -> Vec<String> {
        self.agent.tools().await.into_iter().filter(|name| name.starts_with(prefix)).collect()
    }

    pub async fn await_offered(&self, tool: &str, is_offered: bool) {
        let agrees =
            async || self.agent.tools().await.iter().any(|name| name == tool) == is_offered;
        eventually(&format!("it is {is_offered} that {tool} is offered"), agrees).await;
    }

    /// Calls until the tool works, as it may not while its upstream is connecting.
    pub async fn await_working(&self, tool: &str) {
        eventually(&format!("{tool} works"), async || !self.call(tool).await.is_error).await;
    }

    pub async fn await_log(&self, text: &str) {
        eventually(&format!("the log says {text:?}"), async || self.server.stderr().contains(text))
            .await;
    }

    pub async fn restart(self) -> Self {
        assert!(self.server.stop(Signal::SIGTERM).await.success());
        let server = self.install.serve().await;
        Self { agent: server.agent(&self.key), server, key: self.key, install: self.install }
    }

    /// Replaces the config, sends SIGHUP, and returns whether the server took it.
    pub async fn reload(&mut self, config: &str) -> bool {
        self.server.reload(&self.install, config).await
    }

    /// The ledger's entries of one kind.
    pub async fn events(&self, event: &str) -> Vec<Value> {
        self.install.ledger().await.into_iter().filter(|entry| entry["event"] == event).collect()
    }

    /// What the ledger says came of a call that ran.
    pub async fn outcome(&self, reply: &Reply) -> String {
        let entries = self.install.entries(reply.receipt()).await;
        entries.last().unwrap()["outcome"].as_str().unwrap().to_owned()
    }
}
