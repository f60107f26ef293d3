use std::{sync::Arc, time::Duration};

use super::dialer::{UpstreamDialer, UpstreamEndpoint};
use super::upstream_client::UpstreamClient;
use super::upstream_pool::UpstreamPool;
use crate::adapters::support::HttpClientPool;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::{JsonObject, UpstreamName};
use crate::ports::tools::Upstream;

/// Makes upstreams that share one pool of HTTP connections.
#[derive(Default)]
pub struct UpstreamFactory {
    pool: Arc<HttpClientPool>,
}

pub struct UpstreamSettings {
    pub endpoint: UpstreamEndpoint,
    pub reply_bytes: usize,
    pub capabilities: JsonObject,
    pub idle: Option<Duration>,
    /// Whether each connection has a child or a session of its own.
    pub is_isolated: bool,
}

impl UpstreamFactory {
    pub fn upstream(&self, name: &UpstreamName, settings: UpstreamSettings) -> Arc<dyn Upstream> {
        let UpstreamSettings { endpoint, reply_bytes, capabilities, idle, is_isolated } = settings;
        let logins = match &endpoint {
            UpstreamEndpoint::Http { bearer: Some(bearer), .. } => Some(bearer.credentials.clone()),
            _ => None,
        };
        let logins = logins.filter(|it| it.mode() != UpstreamAuthMode::ClientCredentials);
        let route =
            UpstreamDialer { endpoint, pool: self.pool.clone(), reply_bytes, capabilities, idle };
        match is_isolated || logins.is_some() {
            true => Arc::new(UpstreamPool::new(name.clone(), route, logins, is_isolated)),
            false => Arc::new(UpstreamClient::new(name.clone(), route)),
        }
    }
}
