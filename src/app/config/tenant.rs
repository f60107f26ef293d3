use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::Deserialize;

use super::approvals::ApprovalsSection;
use super::brain::{BrainConfig, BrainSection};
use super::flow::{FlowSection, SecretsSection};
use super::install_settings::InstallSettings;
use super::issuer::{IssuerConfig, IssuerSection};
use super::key_error::{ConfigKeyError, Within};
use super::policy::{RuleSection, ToolSection};
use super::profiles::ProfileSection;
use super::retention::RetentionSection;
use super::search::SearchSection;
use super::sink::{SinkConfigs, SinksSection};
use super::sso::{SsoConfig, SsoSection};
use super::upstream::{UpstreamConfig, UpstreamSection};
use super::{issuer, policy, profiles};
use crate::domain::access::Profiles;
use crate::domain::approvals::ApprovalPolicy;
use crate::domain::ledger::Retention;
use crate::domain::primitives::{TenantName, UpstreamName};
use crate::domain::tools::policy::Policy;

#[derive(Debug, Clone)]
pub struct TenantConfig {
    /// `None` for `store = "none"`.
    pub brain: Option<BrainConfig>,
    /// In order of name.
    pub upstreams: Vec<UpstreamConfig>,
    /// Each with its settings, if those are complete.
    pub disabled_upstreams: BTreeMap<UpstreamName, Option<UpstreamConfig>>,
    pub policy: Policy,
    pub approvals: ApprovalPolicy,
    pub retention: Retention,
    pub issuers: Vec<IssuerConfig>,
    pub sso: Option<SsoConfig>,
    pub profiles: Profiles,
    /// Its own, and those of `[all_tenants]`.
    pub sinks: SinkConfigs,
}

/// `[tenants.NAME]`, and the same keys at the top level.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `brain`")]
pub struct TenantSection {
    brain: BrainSection,
    search: SearchSection,
    approvals: ApprovalsSection,
    retention: RetentionSection,
    flow: FlowSection,
    secrets: SecretsSection,
    upstreams: BTreeMap<UpstreamName, UpstreamSection>,
    tools: Vec<ToolSection>,
    rules: Vec<RuleSection>,
    issuers: Vec<IssuerSection>,
    sso: Option<SsoSection>,
    profiles: Vec<ProfileSection>,
    sinks: SinksSection,
}

impl TenantConfig {
    /// Whether it is enabled or not.
    pub fn upstream(&self, name: &UpstreamName) -> Option<&UpstreamConfig> {
        let enabled = self.upstreams.iter().find(|it| it.mount.upstream == *name);
        enabled.or_else(|| self.disabled_upstreams.get(name)?.as_ref())
    }
}

impl TenantSection {
    pub fn resolve(
        self,
        name: &TenantName,
        install: &InstallSettings,
    ) -> Result<TenantConfig, ConfigKeyError> {
        let mut known = install.secrets.clone();
        let mut brain = self.brain.resolve(name, install, &mut known).within("brain")?;
        let search = self.search.resolve(install, &mut known).within("search")?;
        let approvals = self.approvals.resolve(&install.limits).within("approvals")?;
        let (mut upstreams, mut disabled_upstreams) = (Vec::new(), BTreeMap::new());
        for (name, section) in self.upstreams {
            let is_enabled = section.is_enabled();
            // One that is disabled may lack its secrets.
            let upstream = section.resolve(name.clone(), install, &mut known);
            match is_enabled {
                true => upstreams.push(upstream.within(format!("upstreams.{name}"))?),
                false => drop(disabled_upstreams.insert(name, upstream.ok())),
            }
        }
        let issuers = issuer::resolve(self.issuers)?;
        let sso = self.sso.map(|sso| sso.resolve(install, &mut known)).transpose().within("sso")?;
        let unmatched = sso.as_ref().and_then(|sso| {
            let same = issuers.iter().find(|it| it.trusted.url == sso.policy.issuer);
            sso.unmatched.or(same.map(|it| it.trusted.unmatched))
        });
        let all = profiles::resolve(self.profiles, install.zones)?;
        let profiles = Profiles { all, unmatched: unmatched.unwrap_or_default() };
        let sinks = self.sinks.resolve(install.sinks, install.environment)?;
        for (key, value) in sinks.values().flat_map(|sink| &sink.settings.0) {
            known.add_named(key, value.expose_secret(), false);
        }
        let policy = Policy {
            own: policy::resolve(self.tools, self.rules, install.global)?,
            global: install.global.clone(),
            flow: self.flow.resolve(install.zones).within("flow")?,
            secrets: self.secrets.resolve(&known).within("secrets")?,
        };
        if let Some(brain) = &mut brain {
            brain.policy.secrets = policy.secrets.clone();
            brain.search = search;
        }
        Ok(TenantConfig {
            brain,
            upstreams,
            disabled_upstreams,
            policy,
            approvals,
            retention: self.retention.resolve().within("retention")?,
            issuers,
            sso,
            profiles,
            sinks,
        })
    }
}
