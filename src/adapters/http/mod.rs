//! The HTTP doors. A door turns a request into a question for the gate, and the gate's answer into
//! a response. It decides nothing, and keeps nothing that a request depends on.

mod bearer;
mod body;
mod bundles;
mod capacity;
mod capture;
mod console;
mod header;
mod health;
mod human;
mod mcp;
mod oauth;
mod openapi;
mod peers;
mod problem;
mod receipts;
mod request_span;
mod routes;
mod server;
mod site;
mod visitor;

use std::sync::Arc;

use arc_swap::ArcSwap;
use url::Url;

pub use self::{
    capacity::Capacity,
    health::probe,
    oauth::{OAuthSettings, resource_url},
    server::{listen, serve, serve_routes},
};
use crate::{
    domain::json::JsonLimits,
    ports::{
        agent_gate::AgentGate,
        authorization_gate::{ConsentGate, TokenGate},
        console::ConsoleGate,
        human_gate::HumanGate,
        sign_in_gate::SignInGate,
    },
};

const SERVER_NAME: &str = "doorward";

pub struct Settings {
    pub public_url: Url,
    /// Each is a host on any port, or `host:port`.
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub oauth: OAuthSettings,
    pub request_bytes: usize,
    pub json: JsonLimits,
    pub capacity: Capacity,
}

/// Kept out of [`Doors`], so that no agent's door can reach them.
pub struct HumanGates {
    pub api: Arc<dyn HumanGate>,
    pub console: Arc<dyn ConsoleGate>,
    pub sign_in: Arc<dyn SignInGate>,
    pub consent: Arc<dyn ConsentGate>,
}

pub struct Doors {
    pub agents: Arc<dyn AgentGate>,
    pub tokens: Arc<dyn TokenGate>,
    /// As MCP lists it.
    pub capture_tool: serde_json::Value,
    /// Read on every request, so that a reload holds from the next one.
    pub settings: Arc<ArcSwap<Settings>>,
}
