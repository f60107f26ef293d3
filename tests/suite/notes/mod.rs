//! The tools that change notes, on a vault that its owner has kept by hand.

mod attachments;
mod everyday;
mod folders;
mod history;
mod idempotency;
mod labels;
mod links;
mod meaning;
mod moves;
mod real_models;
mod searching;
mod undo;
mod vanished_folders;
mod writing;

use serde_json::{Value, json};

use crate::harness::{Agent, Folder, Install, Reply, Server, assert_mentions, each, eventually};

const SECRET: &str = "---\nclassification: confidential\n---\nThe merger\n";

/// A running server with the confidential folder `Clients`, and two agents that need no approval.
struct Vault {
    hosted: Agent,
    sovereign: Agent,
    files: Folder,
    server: Server,
    install: Install,
}

impl Vault {
    async fn of(notes: &[(&str, &str)]) -> Self {
        Self::with("", notes).await
    }

    /// `config` goes on in the table `brain`.
    async fn with(config: &str, notes: &[(&str, &str)]) -> Self {
        let usual = "[limits]\nnote_bytes = 4096\n[brain]\nconfidential_folders = ['Clients']";
        let install = Install::with(&format!("{usual}\n{config}")).await;
        let files = install.brain();
        notes.iter().for_each(|(path, text)| files.write(path, text));
        let hosted = install.key("hosted --trust 100").await;
        let sovereign = install.key("sovereign --zone sovereign --trust 100").await;
        let server = install.serve().await;
        let (hosted, sovereign) = (server.agent(&hosted), server.agent(&sovereign));
        let is_indexed = async || !hosted.call("brain_list", json!({})).await.is_error;
        eventually("the vault is indexed", is_indexed).await;
        Self { hosted, sovereign, files, server, install }
    }
}

async fn listed(agent: &Agent, arguments: Value) -> Vec<String> {
    each(&agent.call("brain_list", arguments).await.result()["notes"], "path")
}

async fn revision(agent: &Agent, path: &str) -> Value {
    agent.read(path).await.result()["revision"].clone()
}

/// The call was allowed, and the tool failed with `advice`.
#[track_caller]
fn assert_failed(reply: &Reply, advice: &str) {
    assert!(reply.verdict == "allowed" && reply.is_error, "{reply:?}");
    assert_mentions(&reply.text, advice);
}
