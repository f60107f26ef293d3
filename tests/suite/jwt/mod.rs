//! Doorward as an OAuth resource server.

mod connections;
mod discovery;
mod keys;
mod real_provider;
mod tokens;

use serde_json::{Value, json};

use crate::harness::{Agent, FakeIssuer, Install, Server};

const ALICE_AT_HOME: &str = "sovereign = [{ subject = 'alice', client = 'homelab-cli' }]\n";

/// A server that accepts one issuer.
struct JwtFixture {
    server: Server,
    install: Install,
    issuer: FakeIssuer,
}

impl JwtFixture {
    /// `more` goes on from the issuer's entry in the config.
    async fn with(more: &str) -> Self {
        Self::on(FakeIssuer::start().await, more).await
    }

    async fn on(issuer: FakeIssuer, more: &str) -> Self {
        let install = Install::with(&(issuer.config() + more)).await;
        Self { server: install.serve().await, install, issuer }
    }

    fn agent(&self, changes: Value) -> Agent {
        self.server.agent(&self.issuer.token(changes))
    }

    async fn status(&self, token: &str) -> u16 {
        status(&self.server.agent(token)).await
    }

    async fn reload(&mut self, config: &str) {
        assert!(self.server.reload(&self.install, config).await);
    }

    async fn only_connection(&self) -> Value {
        let mut listed = self.install.list("connection list").await;
        assert_eq!(listed.as_array().unwrap().len(), 1, "{listed}");
        listed[0].take()
    }
}

async fn status(agent: &Agent) -> u16 {
    agent.rpc("tools/list", json!({})).await.status
}

fn confidential() -> Value {
    json!({"content": "Acme renews in May", "classification": "confidential"})
}
