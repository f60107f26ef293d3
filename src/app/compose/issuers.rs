//! Builds what checks JWTs. Nothing is fetched here, so a dead issuer holds up no start.

use std::{collections::HashMap, sync::Arc};

use super::{Backends, parts::Shelf};
use crate::{
    adapters::{
        http::{OAuthSettings, resource_url},
        jwks::{Jwks, Keyring, Source},
    },
    app::{config::IssuerConfig, federation::Federation},
    domain::{authorization::Charter, jwt::issuer::Issuers, oauth_server::OAuthServer},
};

impl Backends {
    pub fn keyring(&self, issuer: &IssuerConfig) -> Keyring {
        Keyring::new(Source {
            issuer: issuer.terms.url.clone(),
            jwks_uri: issuer.jwks_uri.clone(),
            pool: self.issuer_pool.clone(),
        })
    }

    /// Takes keyrings from `earlier`, so that a reload during an issuer's outage loses no keys.
    pub(super) fn federation(
        &self,
        shelf: &mut Shelf<Keyring>,
        earlier: &Shelf<Keyring>,
    ) -> anyhow::Result<Option<Arc<Federation>>> {
        let (mut keyrings, mut accepted) = (HashMap::new(), Vec::new());
        for (tenant, issuer @ IssuerConfig { terms, jwks_uri }) in self.config.issuers() {
            let make = || Ok(Arc::new(self.keyring(issuer)));
            // For an issuer that tenants share, the last one made is both shelved and used.
            let keyring = shelf.keep_or_make(earlier, &(&terms.url, jwks_uri), make)?;
            keyrings.insert(terms.url.clone(), keyring);
            accepted.push((tenant.clone(), terms.clone()));
        }
        if accepted.is_empty() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Federation {
            records: self.records.clone(),
            issuers: Issuers { resource: resource_url(&self.public_url()?), accepted },
            verifier: Arc::new(Jwks(keyrings)),
        })))
    }

    /// `None` unless Doorward is an issuer itself.
    pub fn charter(&self) -> anyhow::Result<Option<Charter>> {
        let oauth = &self.config.oauth;
        let charter = Charter { public_url: self.public_url()?, terms: oauth.terms.clone() };
        Ok((oauth.server == OAuthServer::Builtin).then_some(charter))
    }

    pub(super) fn oauth_settings(&self) -> OAuthSettings {
        let mut issuers = Vec::new();
        for (_, IssuerConfig { terms, .. }) in self.config.issuers() {
            if !issuers.contains(&terms.url) {
                issuers.push(terms.url.clone());
            }
        }
        OAuthSettings {
            server: self.config.oauth.server,
            issuers,
            scopes: self.config.oauth.scopes.clone(),
        }
    }
}
