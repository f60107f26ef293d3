use std::path::Path;

use serde::Deserialize;

use super::{
    BrainConfig, Limits, brain::BrainSection, environment::Environment, fault::Fault, table::Table,
};
use crate::domain::name::TenantName;

#[derive(Debug, Clone)]
pub struct TenantConfig {
    /// `None` for `store = "none"`.
    pub brain: Option<BrainConfig>,
}

/// The settings of the whole install that a tenant's sections build on.
pub struct Install<'a> {
    pub environment: &'a Environment,
    pub data_dir: &'a Path,
    pub limits: Limits,
}

/// `[tenants.NAME]`, and the same keys at the top level.
pub struct TenantSection {
    brain: BrainSection,
}

impl TenantSection {
    pub fn take_from(table: &mut Table) -> Result<Self, Fault> {
        Ok(Self { brain: table.take("brain")? })
    }

    pub fn resolve(self, name: &TenantName, install: &Install) -> Result<TenantConfig, Fault> {
        Ok(TenantConfig {
            brain: self.brain.resolve(name, install).map_err(|fault| fault.within("brain"))?,
        })
    }
}

/// `[all_tenants]`: what binds every tenant.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AllTenantsSection {}
