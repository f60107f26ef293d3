use std::{collections::BTreeMap, path::Path};

use super::{
    BrainConfig, Limits, UpstreamConfig,
    approvals::ApprovalsSection,
    brain::BrainSection,
    environment::Environment,
    fault::Fault,
    issuer::{self, IssuerConfig, IssuerSection},
    provisions::ProvisionsSection,
    sink::{Sinks, SinksSection},
    table::Table,
    upstream::UpstreamSection,
};
use crate::domain::{
    approval::ApprovalPolicy,
    name::{TenantName, UpstreamName},
    policy::{Policy, Provisions},
};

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
    pub sinks: Sinks,
}

/// The settings of the whole install that a tenant's sections build on.
pub struct Install<'a> {
    pub environment: &'a Environment,
    pub data_dir: &'a Path,
    pub limits: Limits,
    /// From `[all_tenants]`.
    pub binding: &'a Provisions,
    /// From `[all_tenants]`.
    pub sinks: &'a Sinks,
}

/// `[tenants.NAME]`, and the same keys at the top level.
pub struct TenantSection {
    brain: BrainSection,
    approvals: ApprovalsSection,
    upstreams: BTreeMap<UpstreamName, UpstreamSection>,
    provisions: ProvisionsSection,
    issuers: Vec<IssuerSection>,
    sinks: SinksSection,
}

impl TenantSection {
    pub fn take_from(table: &mut Table) -> Result<Self, Fault> {
        Ok(Self {
            brain: table.take("brain")?,
            approvals: table.take("approvals")?,
            upstreams: table.take("upstreams")?,
            provisions: ProvisionsSection::take_from(table)?,
            issuers: table.take("issuers")?,
            sinks: SinksSection::take_from(table)?,
        })
    }

    pub fn resolve(self, name: &TenantName, install: &Install) -> Result<TenantConfig, Fault> {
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
                own: self.provisions.resolve(install.binding)?,
                binding: install.binding.clone(),
            },
        })
    }
}
