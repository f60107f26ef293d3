use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::app::compose::Backends;
use crate::app::config::Config;
use crate::domain::primitives::TenantName;

/// The options that every command takes.
#[derive(Args)]
pub struct GlobalOptions {
    /// The config file [default: doorward.toml in the working folder, if there is one]
    #[arg(long, global = true, env = "DOORWARD_CONFIG", value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The tenant to act on
    #[arg(long, global = true, default_value = "default", value_name = "NAME")]
    pub(super) tenant: TenantName,
    #[arg(skip)]
    pub(super) is_tenant_named: bool,
}

impl GlobalOptions {
    pub(super) fn load_config(&self) -> anyhow::Result<Config> {
        let config = Config::load(self.config.as_deref())?;
        config.warnings.iter().for_each(output::warning);
        config.tenant(&self.tenant)?;
        Ok(config)
    }

    pub(super) async fn with_backends(
        &self,
        work: impl AsyncFnOnce(&Backends) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let backends = Backends::open(self.load_config()?).await?;
        let result = work(&backends).await;
        backends.database.close().await;
        result
    }

    pub(super) async fn with_tenant(
        &self,
        work: impl AsyncFnOnce(&Backends, &TenantName) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.with_backends(async |backends| {
            if !self.is_tenant_named {
                mention_other_tenants(&backends.config);
            }
            work(backends, &self.tenant).await
        })
        .await
    }
}

/// An empty answer for `default` could pass for one about the whole install.
pub fn mention_other_tenants(config: &Config) {
    if config.tenants.len() > 1 {
        eprintln!("This is about the tenant `default`. For another, give --tenant.");
    }
}
