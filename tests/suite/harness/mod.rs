//! An [`Install`] is a config, a database and notes in a temporary folder. It runs commands and
//! starts [`Server`]s, and a server hands out [`Agent`]s that call through a [`Door`]:
//!
//! ```text
//! let install = Install::new().await;
//! let server = install.serve().await;
//! let agent = server.agent(&install.key("chat").await);
//! agent.through(Door::Rest).capture("Buy milk").await.path();
//! ```
//!
//! Every test checks three things without asking: a result fits its tool's `outputSchema`, no
//! server panicked, and each tenant's ledger verifies at the end.

mod agent;
mod backup;
mod bridge;
mod browser;
mod caddy;
mod child_upstream;
mod cluster;
mod collector;
mod database;
mod fake_embeddings;
mod fake_issuer;
mod fake_upstream;
mod folder;
mod gitea;
mod go_verifier;
mod install;
mod load;
mod loki;
mod mounted;
mod node_server;
mod ntfy;
mod official_client;
mod oidc_provider;
mod person;
mod port;
mod process;
mod receiver;
mod reply;
mod request;
mod server;
mod wait;
mod web_page;

pub use agent::{Agent, Door, LEGACY, MODERN};
pub use bridge::Bridge;
pub use browser::in_browser;
pub use caddy::Caddy;
pub use child_upstream::ChildUpstream;
pub use cluster::Cluster;
pub use collector::{Collector, Span};
pub use database::Database;
pub use fake_embeddings::FakeEmbeddings;
pub use fake_issuer::{Condition, FakeIssuer};
pub use fake_upstream::{Answer, Era, FakeUpstream, Script, read_only_tool};
pub use folder::Folder;
pub use gitea::GiteaRepository;
pub use go_verifier::go_verifier;
pub use install::Install;
pub use load::Load;
pub use loki::Loki;
pub use mounted::Mounted;
pub use nix::sys::signal::Signal;
pub use node_server::{NodeServer, interop_folder};
pub use ntfy::Ntfy;
pub use official_client::OfficialClient;
pub use oidc_provider::OidcProvider;
pub use person::{PASSWORD, Person, captured, form_fields, hidden_field};
pub use receiver::{Receiver, ReceiverMode};
pub use reply::Reply;
pub use request::{Request, Response};
pub use server::Server;
pub use wait::eventually;
pub use web_page::WebPage;

/// Asserts that `text` holds `part`, and shows the text if not.
#[track_caller]
pub fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// The string at `key` in each object of an array.
#[track_caller]
pub fn each(objects: &serde_json::Value, key: &str) -> Vec<String> {
    let objects = objects.as_array().unwrap_or_else(|| panic!("not an array: {objects}"));
    objects.iter().map(|object| object[key].as_str().unwrap().to_owned()).collect()
}
