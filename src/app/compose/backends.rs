use std::sync::Arc;

use anyhow::Context;

use crate::adapters::keys::{KeySource, LocalSigner};
use crate::adapters::mcp::client::UpstreamFactory;
use crate::adapters::sinks::SharedSinkState;
use crate::adapters::sql::journal::SqlJournal;
use crate::adapters::sql::{Database, DatabaseClock, InstallRecord};
use crate::adapters::support::{HttpClientPool, create_private_folder};
use crate::app::config::{Config, DatabaseLocation};
use crate::app::identity::ConnectionAdmin;
use crate::app::notes::Brain;
use crate::app::operations::ReplicaMonitor;
use crate::app::sinks::SinkDelivery;
use crate::app::stores::Stores;
use crate::domain::primitives::{Principal, TenantName};
use crate::ports::Unavailable;

/// The config and its open database: what every command and the server start from.
#[derive(Clone)]
pub struct Backends {
    pub config: Config,
    pub database: Database,
    pub install: InstallRecord,
    pub stores: Stores,
    pub delivery: Arc<SinkDelivery>,
    /// The config's `listen`, with the real port once a server has bound it.
    pub(super) address: std::net::SocketAddr,
    pub(super) clock: Arc<DatabaseClock>,
    pub(super) connector: Arc<UpstreamFactory>,
    pub(super) issuer_pool: Arc<HttpClientPool>,
    pub(super) shared_by_sinks: Arc<SharedSinkState>,
}

impl Backends {
    pub async fn open(config: Config) -> anyhow::Result<Self> {
        let database = open_database(&config.database).await.context("cannot open the database")?;
        let install = database.install().await?;
        let clock = Arc::new(DatabaseClock::new(&database).await?);
        let stores = Stores {
            journal: Arc::new(SqlJournal::new(&database, clock.clone())),
            identity: Arc::new(database.clone()),
            approvals: Arc::new(database.clone()),
            oauth: Arc::new(database.clone()),
            cursors: Arc::new(database.clone()),
            ledger: Arc::new(database.clone()),
            clock: clock.clone(),
            key: install.digest_key.clone(),
            checkpoints: Arc::new(database.clone()),
            signer: Arc::new(LocalSigner::new(key_source(&config))),
        };
        let connector = Arc::new(UpstreamFactory::default());
        let delivery =
            SinkDelivery::new(stores.clone(), Arc::new(database.clone()), database.leases());
        Ok(Self {
            delivery: Arc::new(delivery),
            issuer_pool: Arc::default(),
            shared_by_sinks: Arc::default(),
            address: config.listen,
            config,
            database,
            install,
            stores,
            clock,
            connector,
        })
    }

    /// The same database, under the config as it is now.
    pub(super) fn reloaded(self) -> anyhow::Result<Self> {
        Ok(Self { config: self.config.reloaded()?, ..self })
    }

    pub fn replica(&self, brains: Vec<(TenantName, Arc<Brain>)>) -> ReplicaMonitor {
        ReplicaMonitor {
            brains,
            replicas: Arc::new(self.database.clone()),
            leases: self.database.leases(),
        }
    }

    pub fn public_url(&self) -> anyhow::Result<url::Url> {
        Ok(self
            .config
            .public_url
            .clone()
            .map_or_else(|| format!("http://{}", self.address).parse(), Ok)?)
    }

    pub fn connections<'a>(&'a self, tenant: &'a TenantName, by: Principal) -> ConnectionAdmin<'a> {
        ConnectionAdmin {
            stores: &self.stores,
            zones: &self.config.zones,
            tenant,
            by,
            expected_version: None,
        }
    }
}

pub fn key_source(config: &Config) -> KeySource {
    let named = |fault| Unavailable(format!("`signing_key`: {fault}"));
    match config.signing_key.clone() {
        Some(secret) => KeySource::Configured(secret.map_err(named)),
        None => KeySource::File(config.data_dir.join("signing.key")),
    }
}

pub async fn open_database(location: &DatabaseLocation) -> anyhow::Result<Database> {
    Ok(match location {
        DatabaseLocation::Sqlite(file) => {
            file.parent().map(create_private_folder).transpose()?;
            Database::sqlite(file).await?
        }
        DatabaseLocation::Postgres(url) => Database::postgres(url).await?,
    })
}
