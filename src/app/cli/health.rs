use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use url::Url;

use super::{options::GlobalOptions, output};
use crate::adapters::http;

#[derive(clap::Args)]
pub struct HealthCommand {
    /// The server to ask [default: the config's `listen`]
    #[arg(long)]
    url: Option<Url>,
}

impl HealthCommand {
    pub async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        let url = match self.url {
            Some(url) => url,
            None => local_url(options.load_config()?.listen)?,
        };
        http::api::health::probe(&url).await?;
        output::line("ok")
    }
}

/// A server that listens on every interface is reached on the loopback one.
pub fn local_url(mut listen: SocketAddr) -> anyhow::Result<Url> {
    if listen.ip().is_unspecified() {
        listen.set_ip(if listen.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    Ok(format!("http://{listen}").parse()?)
}
