use anyhow::{Context as _, ensure};
use secrecy::SecretString;
use tokio::io::{BufReader, stdin, stdout};
use url::Url;

use super::{health::local_url, options::GlobalOptions};
use crate::adapters::mcp::bridge;
use crate::app::config::Config;

const KEY_VARIABLE: &str = "DOORWARD_API_KEY";

#[derive(clap::Args)]
pub struct StdioCommand {
    /// The server [default: the one that the config describes]
    #[arg(long)]
    url: Option<Url>,
}

impl StdioCommand {
    pub async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        let (url, key) = self.server_and_key(options)?;
        Ok(bridge::run(url, key, BufReader::new(stdin()), stdout()).await?)
    }

    pub fn server_and_key(self, options: &GlobalOptions) -> anyhow::Result<(Url, SecretString)> {
        let key = std::env::var(KEY_VARIABLE).unwrap_or_default();
        let key = key.trim();
        ensure!(
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
            "set {KEY_VARIABLE} to a key from `doorward key create NAME`, and nothing else"
        );
        let mut url = match self.url {
            Some(url) => url,
            None => configured_url(
                options.load_config().context("give `--url`, or correct the config")?,
            )?,
        };
        ensure!(
            matches!(url.scheme(), "http" | "https") && url.username().is_empty(),
            "write `--url` as in http://127.0.0.1:8788, with no user name"
        );
        if url.path() == "/" {
            url.set_path("/mcp");
        }
        Ok((url, key.into()))
    }
}

/// Loopback if the server listens there, so that a local client needs no proxy or tunnel.
fn configured_url(Config { listen, public_url, .. }: Config) -> anyhow::Result<Url> {
    let is_on_loopback = listen.ip().is_loopback() || listen.ip().is_unspecified();
    public_url.filter(|_| !is_on_loopback).map_or_else(|| local_url(listen), Ok)
}
