use std::sync::Arc;

use arc_swap::ArcSwap;
use url::Url;

use super::{oauth_settings::OAuthSettings, request_limiter::RequestLimiter};
use crate::domain::primitives::JsonLimits;
use crate::ports::inbound::{
    AdminApi, AgentApi, ApprovalApi, ConsentApi, DirectoryApi, OAuthApi, SignInApi,
};

pub const SERVER_NAME: &str = "doorward";

pub struct HttpSettings {
    pub public_url: Url,
    /// Each is a host on any port, or `host:port`.
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub oauth: OAuthSettings,
    pub request_bytes: usize,
    pub json: JsonLimits,
    pub capacity: RequestLimiter,
}

/// Kept out of [`AgentRoutesState`], so that no agent's door can reach them.
pub struct HumanApis {
    pub api: Arc<dyn ApprovalApi>,
    pub console: Arc<dyn AdminApi>,
    pub directory: Arc<dyn DirectoryApi>,
    pub sign_in: Arc<dyn SignInApi>,
    pub consent: Arc<dyn ConsentApi>,
}

pub struct AgentRoutesState {
    pub agents: Arc<dyn AgentApi>,
    pub tokens: Arc<dyn OAuthApi>,
    /// As MCP lists it.
    pub capture_tool: serde_json::Value,
    /// Read on every request, so that a reload holds from the next one.
    pub settings: Arc<ArcSwap<HttpSettings>>,
}
