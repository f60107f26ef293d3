//! Keeps one issuer's keys, and decides when to ask for them again.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use tokio::{sync::Mutex, time::Instant};

use super::key_set::{KeySet, SignedToken};
use super::source::JwksSource;
use crate::domain::identity::jwt::{JwtAlgorithm, JwtRejection};
use crate::ports::external::JwtError;
use crate::ports::{Result, Unavailable};

/// How long a key that the issuer has withdrawn may still work.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// How long an outage of the issuer goes unnoticed.
const KEY_LIFE: Duration = Duration::from_secs(3600);
/// After a fetch that did not find a token's key, no token causes another for this long.
const REST: Duration = Duration::from_secs(5);

pub struct JwksCache {
    source: JwksSource,
    held: ArcSwapOption<(KeySet, Instant)>,
    /// Locked for the length of a fetch, so that those who need one share it.
    rest: Arc<Mutex<Option<JwksBackoff>>>,
}

struct JwksBackoff {
    until: Instant,
    /// Why the fetch failed, if it did.
    fault: Option<Unavailable>,
}

impl JwksCache {
    pub fn new(source: JwksSource) -> Self {
        Self { source, held: ArcSwapOption::empty(), rest: Arc::default() }
    }

    /// Fetches the keys now and then, for as long as this is polled.
    pub async fn run_refresh_loop(&self) {
        loop {
            let turn = self.rest.lock().await;
            let _ = self.fetch().await;
            drop(turn);
            tokio::time::sleep(REFRESH_INTERVAL).await;
        }
    }

    /// How many keys the issuer publishes now for any of these algorithms.
    pub async fn probe(&self, algorithms: &[JwtAlgorithm]) -> Result<usize> {
        Ok(self.source.fetch().await?.count_for(algorithms))
    }

    pub(super) async fn check(self: &Arc<Self>, signed: SignedToken) -> Result<(), JwtError> {
        if let Some(judgement) = self.judge(&signed) {
            return Ok(judgement?);
        }
        let mut rest = self.rest.clone().lock_owned().await;
        if let Some(judgement) = self.judge(&signed) {
            return Ok(judgement?);
        }
        if let Some(rest) = rest.as_ref().filter(|rest| Instant::now() < rest.until) {
            return Err(rest.answer());
        }
        // In a task of its own, or a client could hang up to cut the fetch short and skip the rest.
        let jwks_cache = self.clone();
        let fetching = tokio::spawn(async move {
            let fault = jwks_cache.fetch().await.err();
            match jwks_cache.judge(&signed) {
                Some(judgement) => Ok(judgement?),
                None => {
                    Err(rest.insert(JwksBackoff { until: Instant::now() + REST, fault }).answer())
                }
            }
        });
        fetching.await.map_err(Unavailable::new)?
    }

    fn judge(&self, signed: &SignedToken) -> Option<Result<(), JwtRejection>> {
        let held = self.held.load();
        let (keys, fetched_at) = held.as_deref()?;
        (fetched_at.elapsed() < KEY_LIFE).then(|| keys.judge(signed))?
    }

    async fn fetch(&self) -> Result<()> {
        let issuer = self.source.issuer.as_str();
        let keys = (self.source.fetch().await)
            .inspect_err(|cause| tracing::warn!(issuer, %cause, "cannot fetch an issuer's keys"))?;
        self.held.store(Some(Arc::new((keys, Instant::now()))));
        Ok(())
    }
}

impl JwksBackoff {
    fn answer(&self) -> JwtError {
        match &self.fault {
            Some(fault) => fault.clone().into(),
            None => JwtRejection("its issuer publishes no key that signed it").into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn keys_that_cannot_be_fetched_again_count_for_an_hour_and_no_longer() {
        let source = JwksSource { issuer: "no URL".into(), jwks_uri: None, pool: Arc::default() };
        let jwks_cache = Arc::new(JwksCache::new(source));
        let key = json!({"kty": "OKP", "crv": "Ed25519", "kid": "one", "x": "A".repeat(43)});
        let keys = serde_json::from_value(json!({"keys": [key]})).unwrap();
        jwks_cache.held.store(Some(Arc::new((keys, Instant::now()))));
        let forged = || SignedToken {
            token: String::new(),
            algorithm: jsonwebtoken::Algorithm::EdDSA,
            kid: Some("one".into()),
        };

        let _ = tokio::time::timeout(KEY_LIFE - REST, jwks_cache.run_refresh_loop()).await;
        assert!(matches!(jwks_cache.check(forged()).await, Err(JwtError::Rejected(_))));
        tokio::time::advance(REST).await;
        assert!(matches!(jwks_cache.check(forged()).await, Err(JwtError::Unavailable(_))));
    }
}
