//! The client side of MCP: other servers, over Streamable HTTP or stdio, in either era.

pub mod bridge;
mod call;
mod catalog;
mod client;
mod http;
mod link;
mod message;
mod mirror;
mod notices;
mod session;
mod stdio;
mod supervisor;
mod transport;

use std::{path::PathBuf, sync::Arc};

use secrecy::SecretString;
use url::Url;

use crate::{adapters::http_client::Pool, domain::name::UpstreamName, ports::upstream::Upstream};

/// Where an upstream is. It has no `Debug`, as a URL or a command may hold a token.
pub enum Endpoint {
    Http { url: Url, headers: Vec<(String, SecretString)> },
    Stdio { command: Vec<String>, env: Vec<(String, SecretString)>, folder: PathBuf },
}

/// Makes upstreams that share one pool of HTTP connections.
#[derive(Default)]
pub struct Connector {
    pool: Arc<Pool>,
}

impl Connector {
    pub fn upstream(
        &self,
        name: &UpstreamName,
        endpoint: Endpoint,
        reply_bytes: usize,
    ) -> Arc<dyn Upstream> {
        let route = transport::Route { endpoint, pool: self.pool.clone(), reply_bytes };
        Arc::new(client::Client::new(name.clone(), route))
    }
}
