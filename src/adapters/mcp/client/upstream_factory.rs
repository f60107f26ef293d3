use std::sync::Arc;

use super::dialer::{UpstreamDialer, UpstreamEndpoint};
use super::upstream_client;
use crate::adapters::support::HttpClientPool;
use crate::domain::primitives::UpstreamName;
use crate::ports::tools::Upstream;

/// Makes upstreams that share one pool of HTTP connections.
#[derive(Default)]
pub struct UpstreamFactory {
    pool: Arc<HttpClientPool>,
}

impl UpstreamFactory {
    pub fn upstream(
        &self,
        name: &UpstreamName,
        endpoint: UpstreamEndpoint,
        reply_bytes: usize,
    ) -> Arc<dyn Upstream> {
        let route = UpstreamDialer { endpoint, pool: self.pool.clone(), reply_bytes };
        Arc::new(upstream_client::UpstreamClient::new(name.clone(), route))
    }
}
