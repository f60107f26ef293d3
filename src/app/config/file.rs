//! The top level of the file.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use secrecy::ExposeSecret;
use serde::Deserialize;

use super::database::DatabaseLocation;
use super::environment::ProcessEnvironment;
use super::install_settings::InstallSettings;
use super::key_error::{ConfigKeyError, KeyErrorContext, Within};
use super::limits::LimitsSection;
use super::listen::{AllowedHost, AllowedOrigin, ListenAddress, PublicUrl, is_loopback};
use super::oauth::OAuthSection;
use super::policy::{RuleSection, ToolSection};
use super::read_table::{ConfigTable, fields_of};
use super::resolved::{Config, SIGNING_KEY_FILE};
use super::secret::SecretSetting;
use super::setting_types::ListSetting;
use super::sink::{SinkConfigs, SinksSection};
use super::telemetry::TelemetrySection;
use super::tenant::TenantSection;
use super::tenant_store_overlap::require_same_keys;
use super::{policy, read_table, tenant_store_overlap};
use crate::domain::access::{Classification, Zones};
use crate::domain::identity::{ConfiguredToken, PasskeyError, RelyingParty};
use crate::domain::primitives::{Invalid, OperatorName, Principal, TenantName, ZoneName};
use crate::domain::secrets::KnownSecrets;
use crate::domain::tools::policy::ToolPolicyLayer;

/// Beside these, the top level has the sections of the tenant `default`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigFile {
    listen: ListenAddress,
    public_url: Option<PublicUrl>,
    data_dir: Option<PathBuf>,
    database_url: Option<SecretSetting>,
    signing_key: Option<SecretSetting>,
    token: Option<SecretSetting>,
    token_zone: Option<ZoneName>,
    human_token: Option<SecretSetting>,
    human_principal: OperatorName,
    zones: BTreeMap<ZoneName, Classification>,
    allowed_hosts: ListSetting<AllowedHost>,
    allowed_origins: ListSetting<AllowedOrigin>,
    oauth: OAuthSection,
    limits: LimitsSection,
    telemetry: TelemetrySection,
    all_tenants: AllTenantsSection,
    tenants: BTreeMap<TenantName, TenantSection>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `rules`")]
struct AllTenantsSection {
    tools: Vec<ToolSection>,
    rules: Vec<RuleSection>,
    sinks: SinksSection,
}

impl ConfigFile {
    pub fn keys() -> Vec<&'static str> {
        [fields_of::<Self>(), fields_of::<TenantSection>()].concat()
    }

    pub fn read(top: &ConfigTable) -> Result<Self, ConfigKeyError> {
        read_table::require_known(top, &Self::keys())?;
        let is_a_tenants = |(key, _): &(String, _)| fields_of::<TenantSection>().contains(&&**key);
        let (default, own): (ConfigTable, ConfigTable) =
            top.clone().into_iter().partition(is_a_tenants);
        let mut file: Self = read_table::read(own)?;
        if file.tenants.insert(TenantName::default(), read_table::read(default)?).is_some() {
            let why =
                "the top level is the tenant `default`; write its sections there, such as [brain]";
            return Err(ConfigKeyError::new("tenants.default", why));
        }
        Ok(file)
    }

    pub fn resolve(self, environment: &ProcessEnvironment) -> Result<Config, ConfigKeyError> {
        let ListenAddress(listen) = self.listen;
        if !is_loopback(listen) && self.public_url.is_none() {
            return Err(ConfigKeyError::new(
                "public_url",
                "it is required when `listen` is not a loopback address; write the address that \
                 clients use, such as \"https://brain.example.org\"",
            ));
        }
        let data_dir = data_dir(self.data_dir, environment).at("data_dir")?;
        let database = DatabaseLocation::resolve(self.database_url, &data_dir, environment)
            .at("database_url")?;
        let mut secrets = KnownSecrets::default();
        let mut read = |setting: SecretSetting| {
            setting.resolve(environment).inspect(|it| secrets.add(it.expose_secret()))
        };
        let token = self.token.map(|token| ConfiguredToken::for_agent(&read(token)?));
        let token = token.transpose().at("token")?;
        let human_token =
            self.human_token.map(|human| ConfiguredToken::for_human(&read(human)?, token.as_ref()));
        let signing_key_file = match &self.signing_key {
            Some(SecretSetting::File { file }) => environment.path(file).ok(),
            _ => None,
        };
        let signing_key = self.signing_key.map(read);
        let stored = fs::read_to_string(data_dir.join(SIGNING_KEY_FILE)).unwrap_or_default();
        for keys in signing_key.iter().flatten().map(ExposeSecret::expose_secret).chain([&*stored])
        {
            keys.split([',', ' ', '\n']).for_each(|key| secrets.add(key));
        }
        if let DatabaseLocation::Postgres(url) = &database {
            secrets.add_url(url.expose_secret());
        }
        let zones = Zones::new(self.zones).at("zones")?;
        let token_zone = self.token_zone.unwrap_or_else(ZoneName::sovereign);
        zones.require(&token_zone).at("token_zone")?;
        let limits = self.limits.resolve();
        let AllTenantsSection { tools, rules, sinks } = self.all_tenants;
        let sinks = sinks.resolve(&SinkConfigs::new(), environment).within("all_tenants")?;
        let global =
            policy::resolve(tools, rules, &ToolPolicyLayer::default()).within("all_tenants")?;
        let install = InstallSettings {
            environment,
            data_dir: &data_dir,
            limits,
            zones: &zones,
            secrets: &secrets,
            global: &global,
            sinks: &sinks,
        };
        let mut tenants = BTreeMap::new();
        for (name, section) in self.tenants {
            let tenant =
                section.resolve(&name, &install).map_err(|fault| fault.of_tenant(&name))?;
            if tenant.approvals.requires_passkey {
                // A held call links to `public_url`, so passkeys must work at that very address.
                let named =
                    self.public_url.as_ref().map(|url| &url.0).filter(|url| url.domain().is_some());
                let site = named.map_or(Err(PasskeyError::NoRelyingParty), RelyingParty::of);
                site.at("approvals.passkey").map_err(|fault| fault.of_tenant(&name))?;
            }
            tenants.insert(name, tenant);
        }
        tenant_store_overlap::refuse(&tenants)?;
        require_same_keys(&tenants)?;

        Ok(Config {
            file: None,
            warnings: Vec::new(),
            secret_files: Vec::new(),
            listen,
            public_url: self.public_url.map(|PublicUrl(url)| url),
            data_dir,
            database,
            signing_key,
            signing_key_file,
            token,
            token_zone,
            human_token: human_token.transpose().at("human_token")?,
            human_principal: Principal::of_operator(self.human_principal).at("human_principal")?,
            zones,
            allowed_hosts: self.allowed_hosts.0.into_iter().map(|host| host.0).collect(),
            allowed_origins: self.allowed_origins.0.into_iter().map(|origin| origin.0).collect(),
            oauth: self.oauth.resolve(&tenants).within("oauth")?,
            limits,
            telemetry: self.telemetry.resolve(),
            tenants,
        })
    }
}

fn data_dir(
    written: Option<PathBuf>,
    environment: &ProcessEnvironment,
) -> Result<PathBuf, Invalid> {
    let folder = written.or_else(|| environment.platform_data_dir.clone()).ok_or_else(|| {
        Invalid::new("this user has no home folder; write where the data should be kept")
    })?;
    environment.path(&folder)
}
