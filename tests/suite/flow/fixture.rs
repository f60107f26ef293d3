use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};

use crate::approvals::fixture::ApprovalFixture;
use crate::harness::{Agent, Door, Install, Reply, Script, each};

pub const HOLD: &str = "[flow]\nconfidential = 'hold'\nuntrusted = 'hold'\n";
pub const DETECT: &str = "[secrets]\ndetect = true\n";
pub const ACME: &str = "Clients/Acme.md";
pub const PLAN: &str = "Plan.md";

/// The upstream `files`, whose tools are open, a confidential and an internal note, and beside the
/// hosted caller `chat` the sovereign caller `laptop`. Trust alone holds no call of either.
pub struct FlowFixture {
    approvals: ApprovalFixture,
    pub laptop: Agent,
    pub laptop_key: String,
}

impl FlowFixture {
    /// `config` follows the table of the upstream.
    pub async fn with(config: &str) -> Self {
        Self::scripted(Script::default(), config).await
    }

    pub async fn scripted(script: Script, config: &str) -> Self {
        let approvals = ApprovalFixture::scripted(script, config).await;
        let laptop_key = approvals.install.key("laptop --zone sovereign --trust 100").await;
        approvals.install.succeeds("connection set chat --trust 100").await;
        let (laptop, brain) = (approvals.server.agent(&laptop_key), approvals.install.brain());
        brain
            .write(ACME, "---\nclassification: confidential\n---\n# Merger\nThe merger [[Plan]]\n");
        brain.write(PLAN, "# Roadmap\nThe roadmap, with no merger\n");
        approvals.install.succeeds("brain reindex").await;
        Self { approvals, laptop, laptop_key }
    }

    pub async fn marks(&self, name: &str) -> Vec<String> {
        marks_of(&self.install, name).await
    }

    pub async fn clear(&self, name: &str) {
        self.install.succeeds(&format!("connection clear {name}")).await;
    }

    /// The same caller, as a client of the newer era.
    pub fn modern_laptop(&self) -> Agent {
        self.laptop.through(Door::ModernMcp)
    }
}

pub async fn marks_of(install: &Install, name: &str) -> Vec<String> {
    let all = install.list("connection list").await;
    each(&all.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["marks"], "kind")
}

/// A read-only call to the upstream.
pub async fn send(agent: &Agent, text: &str) -> Reply {
    agent.call("files_read", json!({"path": text})).await
}

/// The verdict in a whole JSON-RPC response, be that a result or an error.
pub fn verdict(response: &Value) -> &str {
    let meta = response.pointer("/result/_meta").or(response.pointer("/error/data"));
    meta.and_then(|meta| meta["doorward/receipt"]["verdict"].as_str())
        .unwrap_or_else(|| panic!("{response}"))
}

/// Put together here, so that no scanner takes this file for a leak.
pub fn github_token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

impl Deref for FlowFixture {
    type Target = ApprovalFixture;

    fn deref(&self) -> &ApprovalFixture {
        &self.approvals
    }
}

impl DerefMut for FlowFixture {
    fn deref_mut(&mut self) -> &mut ApprovalFixture {
        &mut self.approvals
    }
}
