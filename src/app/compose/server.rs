use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use arc_swap::ArcSwap;
use tokio::{net::TcpListener, signal::unix::Signal};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    Backends,
    edition::Edition,
    parts::{Parts, Upkeep},
    tasks::{Task, Tasks},
};
use crate::{
    adapters::{
        http::{self, Capacity, Doors, HumanGates, Settings},
        sql::Database,
        telemetry::Prometheus,
    },
    app::{
        authorization::Authorizer, brain::Brain, console::Console, delivery::Delivery,
        humans::Humans, pipeline::Pipeline,
    },
    domain::policy::Policy,
};

/// A server that holds its port, and answers once it is run.
pub struct Server {
    pub address: SocketAddr,
    pub public_url: Url,
    pub metrics: Option<Prometheus>,
    listener: TcpListener,
    settings: Settings,
    edition: Edition,
}

/// A running server, less its listener: all that a reload changes.
struct Running {
    pipeline: Arc<Pipeline>,
    humans: Arc<Humans>,
    console: Arc<Console>,
    authorizer: Arc<Authorizer>,
    settings: Arc<ArcSwap<Settings>>,
    tasks: Tasks,
    edition: Edition,
    edition_work: Vec<Task>,
    upkeep: Upkeep,
}

impl Server {
    pub async fn bind(backends: &Backends) -> anyhow::Result<Self> {
        let config = &backends.config;
        let listener = http::listen(config.listen).with_context(|| {
            format!("cannot listen on {}; stop what uses it, or set `listen`", config.listen)
        })?;
        let address = listener.local_addr()?;
        let metrics = bind_metrics(config.telemetry.metrics_listen).await?;
        let backends = Backends { address, ..backends.clone() };
        let settings = http_settings(&backends)?;
        let edition = Edition::prepare(backends, &Parts::default()).await?;
        Ok(Self {
            address,
            public_url: settings.public_url.clone(),
            metrics,
            listener,
            settings,
            edition,
        })
    }

    /// Serves until `shutdown`, then lets the calls in flight finish. Background work goes into
    /// `tasks`, and each of the `hangups` reloads the config.
    pub async fn run(
        self,
        tasks: &Tasks,
        mut hangups: Signal,
        shutdown: CancellationToken,
    ) -> anyhow::Result<()> {
        let Self { metrics, listener, settings, edition, .. } = self;
        let pipeline = Arc::new(Pipeline::new(
            edition.backends.records.clone(),
            edition.setup(),
            shutdown.clone(),
        ));
        let humans = Arc::new(Humans::new(edition.backends.records.clone(), edition.human_setup()));
        let console = Arc::new(edition.console());
        let authorizer = Arc::new(edition.authorizer(console.clone()));
        let gates = HumanGates {
            api: humans.clone(),
            console: console.clone(),
            sign_in: console.clone(),
            consent: authorizer.clone(),
        };
        let settings = Arc::new(ArcSwap::from_pointee(settings));
        let doors = Doors {
            agents: pipeline.clone(),
            tokens: authorizer.clone(),
            capture_tool: capture_tool()?,
            settings: settings.clone(),
        };

        let Backends { clock, database, delivery, .. } = &edition.backends;
        let _background = [
            tasks.keep("clock", clock, |clock| async move { clock.keep_in_step().await }),
            tasks.keep("rollback watch", database, Database::watch_for_rollback),
            tasks.keep("upkeep", &pipeline, |pipeline| async move { pipeline.tend().await }),
            tasks.keep("sinks", delivery, Delivery::run),
            tasks.keep("tally", &console, Console::keep_tally),
            tasks.keep("grants", &authorizer, Authorizer::keep_sweeping),
        ];
        let _metrics = metrics.map(|metrics| tasks.spawn(serve_metrics(metrics)));
        let mut upkeep = Upkeep::default();
        upkeep.follow(&edition.parts, tasks);
        let (edition_work, tasks) = (edition.start(tasks), tasks.clone());
        let mut running = Running {
            pipeline,
            humans,
            console,
            authorizer,
            settings,
            tasks,
            edition,
            edition_work,
            upkeep,
        };

        let reloading = shutdown.run_until_cancelled(async {
            while hangups.recv().await.is_some() {
                match running.reload().await {
                    Ok(()) => tracing::info!("config reloaded"),
                    Err(cause) => tracing::error!("config not reloaded: {cause:#}"),
                }
            }
        });
        // In a task of its own, so that a reload never keeps it from accepting.
        let stopping = shutdown.clone();
        let serving = tokio::spawn(async move {
            let _also_on_failure = stopping.drop_guard_ref();
            http::serve(listener, doors, gates, stopping.clone()).await
        });
        let (served, _) = tokio::join!(serving, reloading);
        running.pipeline.drain().await;
        Ok(served??)
    }
}

impl Running {
    /// Whatever can fail comes first, so the old config holds whole or not at all.
    async fn reload(&mut self) -> anyhow::Result<()> {
        let current = self.edition.backends.clone();
        let backends = tokio::task::spawn_blocking(move || current.reloaded()).await??;
        let mut settings = http_settings(&backends)?;
        settings.capacity = settings.capacity.succeeding(&self.settings.load().capacity);
        let edition = Edition::prepare(backends, &self.edition.parts).await?;

        edition.backends.config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let replaced = self.upkeep.follow(&edition.parts, &self.tasks);
        self.edition_work.clear();
        self.edition_work.extend(edition.start(&self.tasks));
        self.humans.reload(edition.human_setup());
        self.console.reload(edition.setup());
        self.authorizer.reload(edition.setup());
        self.settings.store(Arc::new(settings));
        self.tasks.end_after(self.pipeline.reload(edition.setup()), replaced);
        self.edition = edition;
        Ok(())
    }
}

async fn bind_metrics(address: Option<SocketAddr>) -> anyhow::Result<Option<Prometheus>> {
    let Some(address) = address else { return Ok(None) };
    Prometheus::bind(address).await.map(Some).with_context(|| {
        format!("cannot listen on {address}; stop what uses it, or set `telemetry.metrics_listen`")
    })
}

async fn serve_metrics(metrics: Prometheus) {
    if let Err(cause) = metrics.serve().await {
        tracing::error!(%cause, "metrics are no longer served");
    }
}

fn capture_tool() -> anyhow::Result<serde_json::Value> {
    let tools = Brain::tools(&Policy::default())?;
    let capture = tools.iter().find(|tool| tool.name == "capture").context("no capture tool")?;
    Ok(serde_json::from_str(capture.listing.get())?)
}

fn http_settings(backends: &Backends) -> anyhow::Result<Settings> {
    let config = &backends.config;
    Ok(Settings {
        public_url: backends.public_url()?,
        allowed_hosts: config.allowed_hosts.clone(),
        allowed_origins: config.allowed_origins.clone(),
        oauth: backends.oauth_settings(),
        request_bytes: config.limits.request_bytes,
        json: config.limits.json,
        capacity: Capacity::new(
            config.limits.request_bytes,
            config.limits.json,
            config.limits.upstream_reply_bytes,
        ),
    })
}
