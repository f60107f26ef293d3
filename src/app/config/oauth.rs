use std::collections::BTreeMap;

use serde::Deserialize;

use super::{TenantConfig, fault::Fault};
use crate::domain::{name::TenantName, oauth_server::OAuthServer};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `server`")]
pub struct OAuthSection {
    server: Option<OAuthServer>,
}

#[derive(Debug, Clone)]
pub struct OAuthConfig {
    pub server: OAuthServer,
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
        Ok(OAuthConfig { server })
    }
}
