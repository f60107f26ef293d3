use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use serde::Deserialize;

use super::key_error::ConfigKeyError;
use super::listen::AllowedHost;
use super::setting_types;
use super::setting_types::ListSetting;
use super::tenant::TenantConfig;
use crate::domain::oauth::{OAuthMode, OAuthPolicy};
use crate::domain::primitives::TenantName;

const ACCESS_LIVES: RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_secs(24 * 3600);

const MAX_REFRESH_GRACE: Duration = Duration::from_secs(3600);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `server`")]
pub struct OAuthSection {
    server: Option<OAuthMode>,
    access_token_ttl: Option<setting_types::DurationSetting>,
    refresh_token_ttl: Option<setting_types::DurationSetting>,
    refresh_grace: Option<setting_types::DurationSetting>,
    metadata_hosts: Option<ListSetting<AllowedHost>>,
    scopes: Option<ListSetting<String>>,
}

#[derive(Debug, Clone)]
pub struct OAuthConfig {
    pub server: OAuthMode,
    pub policy: OAuthPolicy,
    /// What clients are told to ask an outside issuer for, if not our own scopes.
    pub scopes: Option<Vec<String>>,
}

impl OAuthSection {
    pub fn resolve(
        mut self,
        tenants: &BTreeMap<TenantName, TenantConfig>,
    ) -> Result<OAuthConfig, ConfigKeyError> {
        let has_issuer = tenants.values().any(|tenant| !tenant.issuers.is_empty());
        let usual = if has_issuer { OAuthMode::External } else { OAuthMode::Builtin };
        let server = self.server.unwrap_or(usual);
        if server == OAuthMode::External && !has_issuer {
            return Err(ConfigKeyError::new(
                "server",
                "`external` needs at least one [[issuers]] entry",
            ));
        }
        let scopes = self.scopes.take().map(|listed| {
            listed
                .0
                .iter()
                .flat_map(|it| it.split_whitespace())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        });
        if scopes.is_some() && server != OAuthMode::External {
            return Err(ConfigKeyError::new(
                "scopes",
                "they are for an outside issuer; add an [[issuers]] entry, with `server` as \"external\"",
            ));
        }
        // RFC 6749, section 3.3. It also keeps them from breaking out of a header's quotes.
        let is_foreign = |c: char| !c.is_ascii_graphic() || c == '"' || c == '\\';
        if scopes.iter().flatten().any(|scope| scope.contains(is_foreign)) {
            return Err(ConfigKeyError::new(
                "scopes",
                "a scope is visible ASCII, with no quote or backslash",
            ));
        }
        Ok(OAuthConfig { server, scopes, policy: self.policy()? })
    }

    fn policy(self) -> Result<OAuthPolicy, ConfigKeyError> {
        let usual = OAuthPolicy::default();
        let access_life = self.access_token_ttl.map_or(usual.access_life, |ttl| ttl.0);
        let refresh_life = self.refresh_token_ttl.map_or(usual.refresh_life, |ttl| ttl.0);
        if !ACCESS_LIVES.contains(&access_life) {
            return Err(ConfigKeyError::new(
                "access_token_ttl",
                "write a duration from a second to a day",
            ));
        }
        if refresh_life <= access_life {
            return Err(ConfigKeyError::new(
                "refresh_token_ttl",
                "write more than `access_token_ttl`",
            ));
        }
        let refresh_grace = self.refresh_grace.map_or(usual.refresh_grace, |grace| grace.0);
        if refresh_grace > MAX_REFRESH_GRACE {
            return Err(ConfigKeyError::new(
                "refresh_grace",
                "write at most an hour, or \"0s\" for none",
            ));
        }
        let offers_metadata_documents =
            self.metadata_hosts.as_ref().is_some_and(|hosts| !hosts.0.is_empty());
        // An address never spells out the port that https has anyway.
        let plain = |host: AllowedHost| host.0.trim_end_matches(":443").to_owned();
        let listed = self.metadata_hosts.map(|hosts| hosts.0.into_iter().map(plain).collect());
        Ok(OAuthPolicy {
            access_life,
            refresh_life,
            refresh_grace,
            offers_metadata_documents,
            metadata_hosts: listed.unwrap_or(usual.metadata_hosts),
        })
    }
}
