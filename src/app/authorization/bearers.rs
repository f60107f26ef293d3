//! Check 1 for our own access tokens.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashlink::LruCache;

use crate::{
    app::{records::Records, setup::Setup},
    domain::{caller::Caller, digest::Digest},
    ports::agent_gate::Denied,
};

const REMEMBERED: usize = 4096;

/// Each caller is remembered by its token, at a version at which that token stood. By connection it
/// would not do: another token's request could carry a revoked one to a later version.
pub struct Bearers(Mutex<LruCache<Digest, Arc<Caller>>>);

impl Default for Bearers {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }
}

impl Bearers {
    pub async fn snapshot(
        &self,
        token: &Digest,
        records: &Records,
        setup: &Setup,
    ) -> Result<Arc<Caller>, Denied> {
        let known = self.known().get(token).cloned();
        match known {
            Some(caller) if caller.is_live(records.clock.now()) => Ok(caller),
            // It has expired, which no later read can undo.
            Some(_) => Err(Denied::Unauthenticated),
            None => self.read(token, records, setup).await,
        }
    }

    pub async fn read(
        &self,
        token: &Digest,
        records: &Records,
        setup: &Setup,
    ) -> Result<Arc<Caller>, Denied> {
        if setup.charter.is_none() {
            return Err(Denied::Unauthenticated);
        }
        let (zones, now) = (&setup.zones, records.clock.now());
        let caller = (records.authority.by_access_token(token).await?)
            .filter(|(authority, _)| setup.tenants.contains_key(&authority.tenant))
            .and_then(|(authority, token)| {
                let pass = token.pass(&authority.connection);
                Caller::admit(authority, zones, now)?.bearing(pass, zones, now)
            })
            .map(Arc::new);
        match &caller {
            Some(caller) => self.known().insert(*token, caller.clone()),
            None => self.known().remove(token),
        };
        caller.ok_or(Denied::Unauthenticated)
    }

    fn known(&self) -> MutexGuard<'_, LruCache<Digest, Arc<Caller>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
