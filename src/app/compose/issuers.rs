//! Builds what checks JWTs and signs users in. Nothing is fetched here, so a dead issuer holds up no start.

use std::{collections::HashMap, sync::Arc};

use super::{backends::Backends, reloadable_components::ComponentCache};
use crate::adapters::http::shared::{OAuthSettings, resource_url};
use crate::adapters::keys::jwks::{JwksCache, JwksSource, JwksVerifier};
use crate::adapters::oidc::OidcClient;
use crate::adapters::oidc::SSO_CALLBACK;
use crate::app::config::{IssuerConfig, SsoConfig};
use crate::app::identity::{JwtAuthenticator, SingleSignOn};
use crate::domain::identity::TrustedIssuers;
use crate::domain::oauth::{OAuthMode, OAuthServerConfig};
use crate::domain::primitives::TenantName;

impl Backends {
    pub fn jwks_cache(&self, issuer: &IssuerConfig) -> JwksCache {
        JwksCache::new(JwksSource {
            issuer: issuer.trusted.url.clone(),
            jwks_uri: issuer.jwks_uri.clone(),
            pool: self.issuer_pool.clone(),
        })
    }

    /// Takes key caches from `earlier`, so that a reload during an issuer's outage loses no keys.
    pub(super) fn jwt(
        &self,
        cache: &mut ComponentCache<JwksCache>,
        earlier: &ComponentCache<JwksCache>,
    ) -> anyhow::Result<Option<Arc<JwtAuthenticator>>> {
        let (mut jwks_caches, mut accepted) = (HashMap::new(), Vec::new());
        for (tenant, issuer @ IssuerConfig { trusted, jwks_uri }) in self.config.issuers() {
            let make = || Ok(Arc::new(self.jwks_cache(issuer)));
            // For an issuer that tenants share, the last one made is both cached and used.
            let jwks_cache = cache.keep_or_make(earlier, &(&trusted.url, jwks_uri), make)?;
            jwks_caches.insert(trusted.url.clone(), jwks_cache);
            accepted.push((tenant.clone(), trusted.clone()));
        }
        if accepted.is_empty() {
            return Ok(None);
        }
        let issuers = TrustedIssuers {
            resource: resource_url(&self.public_url()?),
            accepted,
            profiles: self.config.admission().profiles,
        };
        let verifier = Arc::new(JwksVerifier(jwks_caches));
        Ok(Some(Arc::new(JwtAuthenticator::new(self.stores.clone(), issuers, verifier))))
    }

    /// For each tenant that has it.
    pub fn sso(&self) -> anyhow::Result<HashMap<TenantName, SingleSignOn>> {
        let callback = self.public_url()?.join(SSO_CALLBACK)?;
        let configured = self
            .config
            .tenants
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.sso.clone()?)));
        let made = configured.map(|(name, SsoConfig { policy, client, .. })| {
            let (http, clock) = (self.issuer_pool.clone(), self.stores.clock.clone());
            let provider =
                Arc::new(OidcClient::new(&policy, client, callback.clone(), http, clock));
            (name, SingleSignOn { policy, provider })
        });
        Ok(made.collect())
    }

    /// `None` unless Doorward is an issuer itself.
    pub fn server_config(&self) -> anyhow::Result<Option<OAuthServerConfig>> {
        let oauth = &self.config.oauth;
        let server_config =
            OAuthServerConfig { public_url: self.public_url()?, policy: oauth.policy.clone() };
        Ok((oauth.server == OAuthMode::Builtin).then_some(server_config))
    }

    pub(super) fn oauth_settings(&self) -> OAuthSettings {
        let mut issuers = Vec::new();
        for (_, IssuerConfig { trusted, .. }) in self.config.issuers() {
            if !issuers.contains(&trusted.url) {
                issuers.push(trusted.url.clone());
            }
        }
        OAuthSettings {
            server: self.config.oauth.server,
            issuers,
            scopes: self.config.oauth.scopes.clone(),
        }
    }
}
