use std::path::Path;
use std::sync::Arc;

use anyhow::Context;

use crate::adapters::BackupFolder;
use crate::adapters::keys::{KeySource, LocalSealer, LocalSigner};
use crate::adapters::mcp::client::UpstreamFactory;
use crate::adapters::sinks::SharedSinkState;
use crate::adapters::sql::journal::SqlJournal;
use crate::adapters::sql::{Database, DatabaseClock, InstallRecord};
use crate::adapters::support::{HttpClientPool, create_private_folder};
use crate::app::config::{Config, DatabaseLocation, SIGNING_KEY_FILE};
use crate::app::identity::ConnectionAdmin;
use crate::app::ledger::Pruner;
use crate::app::notes::Brain;
use crate::app::operations::ReplicaMonitor;
use crate::app::receipts::ReceiptService;
use crate::app::sinks::SinkDelivery;
use crate::app::stores::{AuthorityStores, Stores};
use crate::app::tenants::{PinTracker, Tenant};
use crate::domain::primitives::{Principal, TenantName};
use crate::domain::sinks::SinkStart;
use crate::ports::Unavailable;
use crate::ports::store::CallJournal;

/// The config and its open database: what every command and the server start from.
#[derive(Clone)]
pub struct Backends {
    pub config: Config,
    pub database: Database,
    pub install: InstallRecord,
    pub stores: AuthorityStores,
    pub delivery: Arc<SinkDelivery>,
    /// The config's `listen`, with the real port once a server has bound it.
    pub(super) address: std::net::SocketAddr,
    pub(super) clock: Arc<DatabaseClock>,
    pub(super) connector: Arc<UpstreamFactory>,
    pub issuer_pool: Arc<HttpClientPool>,
    pub signer: Arc<LocalSigner>,
    pub(super) shared_by_sinks: Arc<SharedSinkState>,
}

impl Backends {
    pub async fn open(config: Config) -> anyhow::Result<Self> {
        let database = open_database(&config.database).await.context("cannot open the database")?;
        let install = database.install().await?;
        let clock = Arc::new(DatabaseClock::new(&database).await?);
        let journal = Arc::new(SqlJournal::new(&database, clock.clone()));
        let (store, key) = (Arc::new(database.clone()), install.digest_key.clone());
        let signer = Arc::new(LocalSigner::new(key_source(&config)));
        let others = Stores {
            journal: CallJournal::new(journal.clone()),
            identity: store.clone(),
            approvals: store.clone(),
            ledger: store.clone(),
            receipts: ReceiptService::new(
                store.clone(),
                store.clone(),
                signer.clone(),
                key.clone(),
            ),
            clock: clock.clone(),
            key,
        };
        let delivery = SinkDelivery::new(others.clone(), store.clone(), database.leases());
        let stores = AuthorityStores {
            journal,
            oauth: store.clone(),
            logins: store.clone(),
            people: store.clone(),
            sso_logins: store,
            others,
        };
        Ok(Self {
            delivery: Arc::new(delivery),
            issuer_pool: Arc::default(),
            signer,
            shared_by_sinks: Arc::default(),
            address: config.listen,
            config,
            database,
            install,
            stores,
            clock,
            connector: Arc::default(),
        })
    }

    /// The same database, under the config as it is now.
    pub fn reloaded(self) -> anyhow::Result<Self> {
        Ok(Self { config: self.config.reloaded()?, ..self })
    }

    pub fn replica(&self, brains: Vec<(TenantName, Arc<Brain>)>) -> ReplicaMonitor {
        ReplicaMonitor {
            brains,
            replicas: Arc::new(self.database.clone()),
            leases: self.database.leases(),
        }
    }

    pub(super) fn sealer(&self) -> Arc<LocalSealer> {
        Arc::new(LocalSealer {
            signer: self.signer.clone(),
            store: Arc::new(self.database.clone()),
        })
    }

    pub fn pruner(&self, tenant: &TenantName, by: Principal) -> Pruner {
        let config = self.config.tenants.get(tenant);
        let sinks = config.iter().flat_map(|it| &it.sinks);
        Pruner {
            stores: self.stores.clone(),
            store: Arc::new(self.database.clone()),
            leases: self.database.leases(),
            tenant: tenant.clone(),
            retention: config.map(|it| it.retention).unwrap_or_default(),
            sinks: sinks
                .map(|(name, it)| (name.clone(), matches!(it.start, SinkStart::Beginning)))
                .collect(),
            by,
        }
    }

    pub fn public_url(&self) -> anyhow::Result<url::Url> {
        Ok(self
            .config
            .public_url
            .clone()
            .map_or_else(|| format!("http://{}", self.address).parse(), Ok)?)
    }

    pub fn backup<'a>(&'a self, path: &'a Path) -> BackupFolder<'a> {
        let Self { config, database, .. } = self;
        BackupFolder {
            path,
            sqlite: matches!(config.database, DatabaseLocation::Sqlite(_)).then_some(database),
            key: key_source(config),
            data_dir: &config.data_dir,
            note_folders: config.note_folders().collect(),
        }
    }

    pub fn pins<'a>(&'a self, tenant: &'a Tenant) -> PinTracker<'a> {
        PinTracker { tenant, journal: &*self.stores.journal }
    }

    pub fn connections<'a>(&'a self, tenant: &'a TenantName, by: Principal) -> ConnectionAdmin<'a> {
        let (stores, zones) = (&self.stores, &self.config.zones);
        ConnectionAdmin { stores, zones, tenant, by, expected_version: None }
    }
}

pub fn key_source(config: &Config) -> KeySource {
    let named = |fault| Unavailable(format!("`signing_key`: {fault}"));
    match (config.signing_key.clone(), config.signing_key_file.clone()) {
        (Some(Ok(_)), Some(file)) => KeySource::NamedFile(file),
        (Some(secret), _) => KeySource::Configured(secret.map_err(named)),
        (None, _) => KeySource::File(config.data_dir.join(SIGNING_KEY_FILE)),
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
