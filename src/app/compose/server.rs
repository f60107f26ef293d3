use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use anyhow::Context;
use arc_swap::ArcSwap;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{Backends, tenant};
use crate::{
    adapters::http::{self, Doors, Settings},
    app::{pipeline::Pipeline, setup::Setup},
};

/// A server that holds its port, and answers once it is run.
pub struct Server {
    pub address: SocketAddr,
    pub public_url: Url,
    listener: TcpListener,
    pipeline: Arc<Pipeline>,
    settings: Settings,
    background: JoinSet<()>,
}

impl Server {
    pub async fn bind(backends: &Backends) -> anyhow::Result<Self> {
        let config = &backends.config;
        let listener = TcpListener::bind(config.listen).await.with_context(|| {
            format!("cannot listen on {}; stop what uses it, or set `listen`", config.listen)
        })?;
        let address = listener.local_addr()?;
        let public_url = match &config.public_url {
            Some(url) => url.clone(),
            None => format!("http://{address}").parse()?,
        };

        let (mut background, clock) = (JoinSet::new(), backends.clock.clone());
        background.spawn(async move { clock.keep_in_step().await });
        let mut tenants = HashMap::new();
        for (name, config) in &config.tenants {
            let tenant = tenant::start(backends, name, config, &mut background)
                .with_context(|| format!("tenant `{name}`"))?;
            tenants.insert(name.clone(), Arc::new(tenant));
        }
        let setup = Setup { zones: config.zones.clone(), token: config.token.clone(), tenants };
        let settings = Settings {
            public_url: public_url.clone(),
            allowed_hosts: config.allowed_hosts.clone(),
            allowed_origins: config.allowed_origins.clone(),
            request_bytes: config.limits.request_bytes,
            json: config.limits.json,
        };
        let pipeline = Arc::new(Pipeline::new(backends.records.clone(), setup));
        Ok(Self { address, public_url, listener, pipeline, settings, background })
    }

    /// Serves until `shutdown`, then lets the calls in flight finish.
    pub async fn run(mut self, shutdown: CancellationToken) -> anyhow::Result<()> {
        let settings = Arc::new(ArcSwap::from_pointee(self.settings));
        let doors = Doors { agents: self.pipeline.clone(), settings };
        http::serve(self.listener, doors, shutdown).await?;
        self.pipeline.drain().await;
        self.background.shutdown().await;
        Ok(())
    }
}
