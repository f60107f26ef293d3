//! Check 1 for our own access tokens.

use std::sync::Arc;

use hashlink::LruCache;
use parking_lot::Mutex;

use super::runtime_config::RuntimeConfig;
use crate::app::stores::Stores;
use crate::domain::identity::Caller;
use crate::domain::primitives::Digest;
use crate::ports::inbound::CallError;

const CAPACITY: usize = 4096;

/// Each caller is remembered by its token, at a version at which that token stood. By connection it
/// would not do: another token's request could carry a revoked one to a later version.
pub struct AccessTokenCache(Mutex<LruCache<Digest, Arc<Caller>>>);

impl Default for AccessTokenCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CAPACITY)))
    }
}

impl AccessTokenCache {
    pub async fn snapshot(
        &self,
        token: &Digest,
        stores: &Stores,
        config: &RuntimeConfig,
    ) -> Result<Arc<Caller>, CallError> {
        let known = self.0.lock().get(token).cloned();
        match known {
            Some(caller) if caller.is_live(stores.clock.now()) => Ok(caller),
            // It has expired, which no later read can undo.
            Some(_) => Err(CallError::Unauthenticated),
            None => self.read(token, stores, config).await,
        }
    }

    pub async fn read(
        &self,
        token: &Digest,
        stores: &Stores,
        config: &RuntimeConfig,
    ) -> Result<Arc<Caller>, CallError> {
        if config.server_config.is_none() {
            return Err(CallError::Unauthenticated);
        }
        let (rules, now) = (&config.admission, stores.clock.now());
        let caller = (stores.identity.by_access_token(token).await?)
            .filter(|(snapshot, _)| config.tenants.contains_key(&snapshot.tenant))
            .and_then(|(snapshot, token)| {
                let grant = token.grant(&snapshot.connection);
                Caller::admit(snapshot, rules, now)?.with_token(grant, rules, now)
            })
            .map(Arc::new);
        match &caller {
            Some(caller) => self.0.lock().insert(*token, caller.clone()),
            None => self.0.lock().remove(token),
        };
        caller.ok_or(CallError::Unauthenticated)
    }
}
