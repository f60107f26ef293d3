//! Fetches an issuer's keys, within bounds of time and size.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use super::key_set::KeySet;
use crate::adapters::support::{HttpClientPool, fault_at};
use crate::domain::primitives::{is_loopback, is_protected};
use crate::ports::{Result, Unavailable};

/// For discovery and the keys together.
const FETCH_WAIT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 512 << 10;

pub struct JwksSource {
    pub issuer: String,
    /// `None` to find it by discovery.
    pub jwks_uri: Option<Url>,
    pub pool: Arc<HttpClientPool>,
}

#[derive(Deserialize)]
struct IssuerMetadata {
    issuer: String,
    jwks_uri: Url,
}

impl JwksSource {
    pub(super) async fn fetch(&self) -> Result<KeySet> {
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
    async fn discover(&self) -> Result<Url> {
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
        let metadata: IssuerMetadata = match self.get(&openid, KIND).await {
            Ok(metadata) => metadata,
            Err(fault) => self.get(&oauth, KIND).await.map_err(|_| fault)?,
        };
        if metadata.issuer != self.issuer {
            let named = metadata.issuer;
            return Err(Unavailable(format!("it calls itself {named:.200?}; `issuer` must match")));
        }
        let found = metadata.jwks_uri;
        // Whoever could alter keys on their way could sign any token.
        if !is_protected(&found) || (is_loopback(&found) && !is_loopback(&issuer)) {
            return Err(Unavailable::new("its `jwks_uri` is not a remote https address"));
        }
        Ok(found)
    }

    async fn get<T: DeserializeOwned>(&self, url: &Url, kind: &str) -> Result<T> {
        let body = self.pool.get(url, MAX_DOCUMENT_BYTES).await?;
        serde_json::from_slice(&body).map_err(|_| fault_at(url, format!("is not {kind}")))
    }
}
