use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use tokio::net::TcpListener;
use tokio::signal::unix::Signal;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::backends::Backends;
use super::loaded_config::LoadedConfig;
use super::reloadable_components::{ComponentTasks, ReloadableComponents};
use super::tasks::{BackgroundTasks, TaskHandle};
use crate::adapters::http;
use crate::adapters::http::shared::{AgentRoutesState, HttpSettings, HumanApis, RequestLimiter};
use crate::adapters::sql::Database;
use crate::adapters::support::listen;
use crate::adapters::telemetry::MetricsServer;
use crate::app::admin::AdminService;
use crate::app::calls::pipeline::Pipeline;
use crate::app::identity::{CurrentConfig, SsoUsers};
use crate::app::ledger::ActivityCounter;
use crate::app::notes::Brain;
use crate::app::oauth::OAuthService;
use crate::app::sinks::SinkDelivery;
use crate::domain::tools::policy::Policy;
use crate::ports::store::ReloadRequests;

const RELOAD_POLL: Duration = Duration::from_secs(1);

/// A server that holds its port, and answers once it is run.
pub struct Server {
    pub address: SocketAddr,
    pub public_url: Url,
    pub metrics: Option<MetricsServer>,
    listener: TcpListener,
    settings: HttpSettings,
    loaded: LoadedConfig,
    /// The last request for a reload that this server need not heed.
    last_request: u32,
}

/// A running server, less its listener: all that a reload changes.
struct RunningServer {
    pipeline: Arc<Pipeline>,
    config: CurrentConfig,
    settings: Arc<ArcSwap<HttpSettings>>,
    tasks: BackgroundTasks,
    loaded: LoadedConfig,
    config_tasks: Vec<TaskHandle>,
    component_tasks: ComponentTasks,
}

impl Server {
    pub async fn bind(backends: &Backends) -> anyhow::Result<Self> {
        let config = &backends.config;
        let listener = listen(config.listen).with_context(|| {
            format!("cannot listen on {}; stop what uses it, or set `listen`", config.listen)
        })?;
        let address = listener.local_addr()?;
        let metrics = bind_metrics(config.telemetry.metrics_listen).await?;
        let backends = Backends { address, ..backends.clone() };
        let settings = http_settings(&backends)?;
        let last_request = backends.database.reloads().await?.requested;
        let loaded = LoadedConfig::prepare(backends, &ReloadableComponents::default()).await?;
        Ok(Self {
            address,
            public_url: settings.public_url.clone(),
            metrics,
            listener,
            settings,
            loaded,
            last_request,
        })
    }

    /// Serves until `shutdown`, then lets the calls in flight finish. Background work goes into
    /// `tasks`, and each of the `hangups` reloads the config, as does a request in the database.
    pub async fn run(
        self,
        tasks: &BackgroundTasks,
        mut hangups: Signal,
        shutdown: CancellationToken,
    ) -> anyhow::Result<()> {
        let Self { metrics, listener, settings, loaded, mut last_request, .. } = self;
        let Backends { clock, database, delivery, stores, issuer_pool, .. } = &loaded.backends;
        let (config, store) =
            (Arc::new(ArcSwap::from_pointee(loaded.config())), Arc::new(database.clone()));
        let pipeline =
            Arc::new(Pipeline::new(stores.others.clone(), loaded.config(), shutdown.clone()));
        let sso_users = SsoUsers {
            stores: stores.clone(),
            sealer: loaded.backends.sealer(),
            leases: database.leases(),
            config: config.clone(),
        };
        let admin = Arc::new(AdminService::new(
            stores.clone(),
            store.clone(),
            store.clone(),
            delivery.clone(),
            sso_users.clone(),
        ));
        let oauth = Arc::new(OAuthService::new(
            stores.clone(),
            issuer_pool.clone(),
            admin.clone(),
            config.clone(),
        ));
        let apis = HumanApis {
            api: admin.clone(),
            console: admin.clone(),
            directory: admin.clone(),
            sign_in: admin,
            consent: oauth.clone(),
        };
        let settings = Arc::new(ArcSwap::from_pointee(settings));
        let state = AgentRoutesState {
            agents: pipeline.clone(),
            tokens: oauth.clone(),
            capture_tool: capture_tool()?,
            settings: settings.clone(),
        };
        let counter = ActivityCounter { stores: stores.others.clone(), activity: store };
        let _background = [
            tasks.keep("clock", clock, |clock| async move { clock.run_sync_loop().await }),
            tasks.keep("rollback watch", database, Database::watch_for_rollback),
            tasks.keep("maintenance", &pipeline, |pipeline| async move {
                pipeline.run_background().await
            }),
            tasks.keep("sinks", delivery, SinkDelivery::run),
            tasks.keep("activity", &Arc::new(counter), ActivityCounter::run_count_loop),
            tasks.keep("grants", &oauth, OAuthService::run_sweep_loop),
            tasks.keep("single sign-on", &sso_users, SsoUsers::run_recheck_loop),
        ];
        let _metrics = metrics.map(|metrics| tasks.spawn(serve_metrics(metrics)));
        let requests = database.clone();
        let mut component_tasks = ComponentTasks::default();
        component_tasks.follow(&loaded.components, tasks);
        let (config_tasks, tasks) = (loaded.start(tasks), tasks.clone());
        let mut running = RunningServer {
            pipeline,
            config,
            settings,
            tasks,
            loaded,
            config_tasks,
            component_tasks,
        };

        let reloading = shutdown.run_until_cancelled(async {
            loop {
                let request = tokio::select! {
                    _ = hangups.recv() => None,
                    request = next_reload_request(&requests, last_request) => Some(request),
                };
                let fault = running.reload().await.err().map(|cause| format!("{cause:#}"));
                match &fault {
                    None => tracing::info!("config reloaded"),
                    Some(cause) => tracing::error!("config not reloaded: {cause}"),
                }
                if let Some(request) = request {
                    last_request = request;
                    requests.answer_reload(request, fault).await.ok();
                }
            }
        });
        // In a task of its own, so that a reload never keeps it from accepting.
        let stopping = shutdown.clone();
        let serving = tokio::spawn(async move {
            let _also_on_failure = stopping.drop_guard_ref();
            http::serve(listener, state, apis, stopping.clone()).await
        });
        let (served, _) = tokio::join!(serving, reloading);
        running.pipeline.drain().await;
        Ok(served??)
    }
}

impl RunningServer {
    /// Whatever can fail comes first, so the old config holds whole or not at all.
    async fn reload(&mut self) -> anyhow::Result<()> {
        let current = self.loaded.backends.clone();
        let backends = tokio::task::spawn_blocking(move || current.reloaded()).await??;
        let mut settings = http_settings(&backends)?;
        settings.capacity = settings.capacity.carry_over(&self.settings.load().capacity);
        let loaded = LoadedConfig::prepare(backends, &self.loaded.components).await?;

        loaded.backends.config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let replaced = self.component_tasks.follow(&loaded.components, &self.tasks);
        self.config_tasks.clear();
        self.config_tasks.extend(loaded.start(&self.tasks));
        self.config.store(Arc::new(loaded.config()));
        self.settings.store(Arc::new(settings));
        self.tasks.end_after(self.pipeline.reload(loaded.config()), replaced);
        self.loaded = loaded;
        Ok(())
    }
}

async fn next_reload_request(requests: &Database, last: u32) -> u32 {
    loop {
        tokio::time::sleep(RELOAD_POLL).await;
        if let Ok(status) = requests.reloads().await
            && status.requested != last
        {
            return status.requested;
        }
    }
}

async fn bind_metrics(address: Option<SocketAddr>) -> anyhow::Result<Option<MetricsServer>> {
    let Some(address) = address else { return Ok(None) };
    MetricsServer::bind(address).await.map(Some).with_context(|| {
        format!("cannot listen on {address}; stop what uses it, or set `telemetry.metrics_listen`")
    })
}

async fn serve_metrics(metrics: MetricsServer) {
    if let Err(cause) = metrics.serve().await {
        tracing::error!(%cause, "metrics are no longer served");
    }
}

fn capture_tool() -> anyhow::Result<serde_json::Value> {
    let tools = Brain::tools(&Policy::default(), false)?;
    let capture = tools.iter().find(|tool| tool.name == "capture").context("no capture tool")?;
    Ok(serde_json::from_str(capture.listing.get())?)
}

fn http_settings(backends: &Backends) -> anyhow::Result<HttpSettings> {
    let config = &backends.config;
    Ok(HttpSettings {
        public_url: backends.public_url()?,
        allowed_hosts: config.allowed_hosts.clone(),
        allowed_origins: config.allowed_origins.clone(),
        oauth: backends.oauth_settings(),
        request_bytes: config.limits.request_bytes,
        json: config.limits.json,
        capacity: RequestLimiter::new(
            config.limits.request_bytes,
            config.limits.json,
            config.limits.upstream_reply_bytes,
        ),
    })
}
