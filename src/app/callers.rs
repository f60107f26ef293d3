//! Check 1: who holds this credential, and is it live?

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use super::{records::Records, setup::Setup};
use crate::{
    domain::{caller::Caller, connection::Standing, credential::api_key_digest, digest::Digest},
    ports::agent_gate::Denied,
};

/// Remembers each live caller as last read. Only credentials that exist are kept, so guessing
/// cannot make it grow.
pub struct Callers {
    records: Records,
    known: RwLock<HashMap<Digest, Arc<Caller>>>,
}

impl Callers {
    pub fn new(records: Records) -> Self {
        Self { records, known: RwLock::default() }
    }

    /// The answer may be stale: what is done with it must depend on the caller's version.
    pub async fn find(&self, setup: &Setup, bearer: &str) -> Result<Arc<Caller>, Denied> {
        let credential = match &setup.token {
            Some(token) if token.matches(bearer) => token.stored_digest(&self.records.key),
            _ => api_key_digest(bearer).ok_or(Denied::Unauthenticated)?,
        };
        let known =
            self.known.read().unwrap_or_else(PoisonError::into_inner).get(&credential).cloned();
        let now = self.records.clock.now();
        match known.filter(|caller| caller.connection().standing(now) == Standing::Live) {
            Some(caller) => Ok(caller),
            None => self.read(setup, &credential).await,
        }
    }

    pub async fn refresh(&self, setup: &Setup, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        self.read(setup, &caller.connection().credential).await
    }

    async fn read(&self, setup: &Setup, credential: &Digest) -> Result<Arc<Caller>, Denied> {
        let caller = (self.records.authority.by_credential(credential).await?)
            .filter(|authority| setup.tenants.contains_key(&authority.tenant))
            .and_then(|authority| Caller::admit(authority, &setup.zones, self.records.clock.now()))
            .map(Arc::new);
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        match &caller {
            Some(caller) => known.insert(*credential, caller.clone()),
            None => known.remove(credential),
        };
        caller.ok_or(Denied::Unauthenticated)
    }
}
