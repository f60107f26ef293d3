use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use serde::Deserialize;

use super::{
    TenantConfig,
    access::AllowedHost,
    fault::Fault,
    value::{self, List},
};
use crate::domain::{authorization::Terms, name::TenantName, oauth_server::OAuthServer};

const ACCESS_LIVES: RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_secs(24 * 3600);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `server`")]
pub struct OAuthSection {
    server: Option<OAuthServer>,
    access_token_ttl: Option<value::Duration>,
    refresh_token_ttl: Option<value::Duration>,
    metadata_hosts: Option<List<AllowedHost>>,
}

#[derive(Debug, Clone)]
pub struct OAuthConfig {
    pub server: OAuthServer,
    pub terms: Terms,
}

impl OAuthSection {
    pub fn resolve(
        self,
        tenants: &BTreeMap<TenantName, TenantConfig>,
    ) -> Result<OAuthConfig, Fault> {
        let has_issuer = tenants.values().any(|tenant| !tenant.issuers.is_empty());
        let usual = if has_issuer { OAuthServer::External } else { OAuthServer::Builtin };
        let server = self.server.unwrap_or(usual);
        if server == OAuthServer::External && !has_issuer {
            return Err(Fault::new("server", "`external` needs at least one [[issuers]] entry"));
        }
        Ok(OAuthConfig { server, terms: self.terms()? })
    }

    fn terms(self) -> Result<Terms, Fault> {
        let usual = Terms::default();
        let access_life = self.access_token_ttl.map_or(usual.access_life, |ttl| ttl.0);
        let refresh_life = self.refresh_token_ttl.map_or(usual.refresh_life, |ttl| ttl.0);
        if !ACCESS_LIVES.contains(&access_life) {
            return Err(Fault::new("access_token_ttl", "write a duration from a second to a day"));
        }
        if refresh_life <= access_life {
            return Err(Fault::new("refresh_token_ttl", "write more than `access_token_ttl`"));
        }
        // An address never spells out the port that https has anyway.
        let plain = |host: AllowedHost| host.0.trim_end_matches(":443").to_owned();
        let listed = self.metadata_hosts.map(|hosts| hosts.0.into_iter().map(plain).collect());
        Ok(Terms {
            access_life,
            refresh_life,
            metadata_hosts: listed.unwrap_or(usual.metadata_hosts),
        })
    }
}
