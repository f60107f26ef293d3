use std::collections::BTreeMap;

use serde::Deserialize;

use super::approvals::ApprovalsSection;
use super::brain::{BrainConfig, BrainSection};
use super::install_settings::InstallSettings;
use super::issuer::{IssuerConfig, IssuerSection};
use super::key_error::{ConfigKeyError, Within};
use super::policy::{RuleSection, ToolSection};
use super::sink::{SinkConfigs, SinksSection};
use super::upstream::{UpstreamConfig, UpstreamSection};
use super::{issuer, policy};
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
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `brain`")]
pub struct TenantSection {
    brain: BrainSection,
    approvals: ApprovalsSection,
    upstreams: BTreeMap<UpstreamName, UpstreamSection>,
    tools: Vec<ToolSection>,
    rules: Vec<RuleSection>,
    issuers: Vec<IssuerSection>,
    sinks: SinksSection,
}

impl TenantSection {
    pub fn resolve(
        self,
        name: &TenantName,
        install: &InstallSettings,
    ) -> Result<TenantConfig, ConfigKeyError> {
        let upstreams = self.upstreams.into_iter().map(|(name, section)| {
            section.resolve(name.clone(), install.environment).within(format!("upstreams.{name}"))
        });
        Ok(TenantConfig {
            brain: self.brain.resolve(name, install).within("brain")?,
            approvals: self.approvals.resolve(&install.limits).within("approvals")?,
            upstreams: upstreams.collect::<Result<_, _>>()?,
            issuers: issuer::resolve(self.issuers)?,
            sinks: self.sinks.resolve(install.sinks, install.environment)?,
            policy: Policy {
                own: policy::resolve(self.tools, self.rules, install.global)?,
                global: install.global.clone(),
            },
        })
    }
}
