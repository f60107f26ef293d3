//! Wires the use cases to the adapters that the config names.

mod edition;
mod issuers;
mod parts;
mod server;
mod sinks;
mod tasks;
mod tenant;

use std::sync::Arc;

use anyhow::Context;

use self::{parts::Parts, tenant::Assembler};
pub use self::{
    server::Server,
    tasks::Tasks,
    tenant::{built_in_tools, open_store},
};
use super::{
    brain::Brain,
    config::{Config, DatabaseLocation},
    connections::Connections,
    delivery::Delivery,
    records::Records,
    tenant::{Mounted, Tenant},
};
use crate::{
    adapters::{
        files::create_private_folder,
        http_client::Pool,
        signer::{KeySource, LocalSigner},
        sinks::Shared,
        sql::{Database, DatabaseClock, Install, SqlJournal},
        upstream::Connector,
    },
    app::replicas::Replica,
    domain::name::{Principal, TenantName},
    ports::Unavailable,
};

/// The config and its open database: what every command and the server start from.
#[derive(Clone)]
pub struct Backends {
    pub config: Config,
    pub database: Database,
    pub install: Install,
    pub records: Records,
    pub delivery: Arc<Delivery>,
    /// The config's `listen`, with the real port once a server has bound it.
    address: std::net::SocketAddr,
    clock: Arc<DatabaseClock>,
    connector: Arc<Connector>,
    issuer_pool: Arc<Pool>,
    shared_by_sinks: Arc<Shared>,
}

impl Backends {
    pub async fn open(config: Config) -> anyhow::Result<Self> {
        let database = open_database(&config.database).await.context("cannot open the database")?;
        let install = database.install().await?;
        let clock = Arc::new(DatabaseClock::new(&database).await?);
        let records = Records {
            journal: Arc::new(SqlJournal::new(&database, clock.clone())),
            authority: Arc::new(database.clone()),
            approvals: Arc::new(database.clone()),
            authorizations: Arc::new(database.clone()),
            cursors: Arc::new(database.clone()),
            ledger: Arc::new(database.clone()),
            clock: clock.clone(),
            key: install.digest_key.clone(),
            checkpoints: Arc::new(database.clone()),
            signer: Arc::new(LocalSigner::new(key_source(&config))),
        };
        let connector = Arc::new(Connector::default());
        let delivery =
            Delivery::new(records.clone(), Arc::new(database.clone()), database.leases());
        Ok(Self {
            delivery: Arc::new(delivery),
            issuer_pool: Arc::default(),
            shared_by_sinks: Arc::default(),
            address: config.listen,
            config,
            database,
            install,
            records,
            clock,
            connector,
        })
    }

    /// The same database, under the config as it is now.
    fn reloaded(self) -> anyhow::Result<Self> {
        Ok(Self { config: self.config.reloaded()?, ..self })
    }

    /// The tenant as the server would have it, with nothing started.
    pub fn tenant(&self, name: &TenantName) -> anyhow::Result<Tenant> {
        Assembler::new(self, &Parts::default()).tenant(name, self.config.tenant(name)?)
    }

    /// Only the tenant's brain, whose index follows nothing.
    pub fn brain(&self, name: &TenantName) -> anyhow::Result<Arc<Brain>> {
        let config = self.config.tenant(name)?.brain.as_ref().with_context(|| {
            format!("the tenant `{name}` has no brain, as its `brain.store` is \"none\"")
        })?;
        Assembler::new(self, &Parts::default()).brain(name, config)
    }

    pub fn replica(&self, brains: Vec<(TenantName, Arc<Brain>)>) -> Replica {
        Replica {
            brains,
            replicas: Arc::new(self.database.clone()),
            leases: self.database.leases(),
        }
    }

    /// Only the tenant's upstreams, with none started.
    pub fn upstreams(&self, name: &TenantName) -> anyhow::Result<Vec<Mounted>> {
        Assembler::new(self, &Parts::default()).upstreams(name, self.config.tenant(name)?)
    }

    pub fn public_url(&self) -> anyhow::Result<url::Url> {
        Ok(self
            .config
            .public_url
            .clone()
            .map_or_else(|| format!("http://{}", self.address).parse(), Ok)?)
    }

    pub fn connections<'a>(&'a self, tenant: &'a TenantName, by: Principal) -> Connections<'a> {
        Connections { records: &self.records, zones: &self.config.zones, tenant, by, basis: None }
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
