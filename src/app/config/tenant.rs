use std::{collections::BTreeMap, path::Path};

use super::approvals::ApprovalsSection;
use super::brain::{BrainConfig, BrainSection};
use super::install_settings::InstallSettings;
use super::issuer;
use super::issuer::{IssuerConfig, IssuerSection};
use super::key_error::KeyError;
use super::policy::PolicySection;
use super::sink::{SinkConfigs, SinksSection};
use super::table::ConfigTable;
use super::upstream::{UpstreamConfig, UpstreamSection};
use crate::domain::approvals::ApprovalPolicy;
use crate::domain::primitives::{TenantName, UpstreamName};
use crate::domain::tools::policy::Policy;

#[derive(Debug, Clone)]
pub struct TenantConfig {
    /// `None` for `store = "none"`.
    pub brain: Option<BrainConfig>,
    /// In order of name.
    pub upstreams: Vec<UpstreamConfig>,
    pub policy: Policy,
    pub approvals: ApprovalPolicy,
    pub issuers: Vec<IssuerConfig>,
    /// Its own, and those of `[all_tenants]`.
    pub sinks: SinkConfigs,
}

/// `[tenants.NAME]`, and the same keys at the top level.
pub struct TenantSection {
    brain: BrainSection,
    approvals: ApprovalsSection,
    upstreams: BTreeMap<UpstreamName, UpstreamSection>,
    provisions: PolicySection,
    issuers: Vec<IssuerSection>,
    sinks: SinksSection,
}

impl TenantSection {
    pub fn take_from(table: &mut ConfigTable) -> Result<Self, KeyError> {
        Ok(Self {
            brain: table.take("brain")?,
            approvals: table.take("approvals")?,
            upstreams: table.take("upstreams")?,
            provisions: PolicySection::take_from(table)?,
            issuers: table.take("issuers")?,
            sinks: SinksSection::take_from(table)?,
        })
    }

    pub fn resolve(
        self,
        name: &TenantName,
        install: &InstallSettings,
    ) -> Result<TenantConfig, KeyError> {
        let upstreams = self.upstreams.into_iter().map(|(name, section)| {
            let upstream = section.resolve(name.clone(), install.environment);
            upstream.map_err(|fault| fault.within(name).within("upstreams"))
        });
        Ok(TenantConfig {
            brain: self.brain.resolve(name, install).map_err(|fault| fault.within("brain"))?,
            approvals: self
                .approvals
                .resolve(&install.limits)
                .map_err(|fault| fault.within("approvals"))?,
            upstreams: upstreams.collect::<Result<_, _>>()?,
            issuers: issuer::resolve(self.issuers)?,
            sinks: self.sinks.resolve(install.sinks, install.environment)?,
            policy: Policy {
                own: self.provisions.resolve(install.global)?,
                global: install.global.clone(),
            },
        })
    }
}
