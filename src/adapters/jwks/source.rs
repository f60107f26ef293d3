//! Fetches an issuer's keys, within bounds of time and size.

use std::{sync::Arc, time::Duration};

use reqwest::header::ACCEPT;
use serde::{Deserialize, de::DeserializeOwned};
use url::{Host, Url};

use super::key_set::KeySet;
use crate::{
    adapters::http_client::{Pool, root_cause},
    ports::Unavailable,
};

/// For discovery and the keys together.
const FETCH_WAIT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_KIB: usize = 512;

pub struct Source {
    pub issuer: String,
    /// `None` to find it by discovery.
    pub jwks_uri: Option<Url>,
    pub pool: Arc<Pool>,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: Url,
}

/// Whoever could alter keys on their way could sign any token.
pub fn is_protected(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

impl Source {
    pub(super) async fn fetch(&self) -> Result<KeySet, Unavailable> {
        let fetching = async {
            match &self.jwks_uri {
                Some(configured) => self.get(configured, "a key set").await,
                None => self.get(&self.discover().await?, "a key set").await,
            }
        };
        let late = |_| Unavailable(format!("no answer within {} s", FETCH_WAIT.as_secs()));
        tokio::time::timeout(FETCH_WAIT, fetching).await.map_err(late)?
    }

    /// By OpenID Connect, or else by RFC 8414.
    async fn discover(&self) -> Result<Url, Unavailable> {
        const KIND: &str = "metadata with `issuer` and `jwks_uri`";
        let issuer = Url::parse(&self.issuer).map_err(Unavailable::new)?;
        let path = issuer.path().trim_end_matches('/');
        let [openid, oauth] = [
            format!("{path}/.well-known/openid-configuration"),
            format!("/.well-known/oauth-authorization-server{path}"),
        ]
        .map(|path| {
            let mut url = issuer.clone();
            url.set_path(&path);
            url
        });
        let metadata: Metadata = match self.get(&openid, KIND).await {
            Ok(metadata) => metadata,
            Err(fault) => self.get(&oauth, KIND).await.map_err(|_| fault)?,
        };
        if metadata.issuer != self.issuer {
            let named = metadata.issuer;
            return Err(Unavailable(format!("it calls itself {named:.200?}; `issuer` must match")));
        }
        let found = metadata.jwks_uri;
        if !is_protected(&found) || (is_loopback(&found) && !is_loopback(&issuer)) {
            return Err(Unavailable::new("its `jwks_uri` is not a remote https address"));
        }
        Ok(found)
    }

    async fn get<T: DeserializeOwned>(&self, url: &Url, kind: &str) -> Result<T, Unavailable> {
        // With no query, which may hold a secret.
        let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let fault = |what: String| Unavailable(format!("{place} {what}"));
        let broken = |error| fault(format!("did not answer: {}", root_cause(error)));
        let request = self.pool.client().await?.get(url.clone());
        let request = request.header(ACCEPT, "application/json, application/jwk-set+json");
        let mut response = request.send().await.map_err(broken)?;
        if !response.status().is_success() {
            return Err(fault(format!("answered {}", response.status())));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            body.extend(chunk);
            if body.len() > MAX_DOCUMENT_KIB << 10 {
                return Err(fault(format!("is larger than {MAX_DOCUMENT_KIB} KiB")));
            }
        }
        serde_json::from_slice(&body).map_err(|_| fault(format!("is not {kind}")))
    }
}
