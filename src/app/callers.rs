//! Check 1: who holds this credential, and is it live?

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use super::{records::Records, setup::Setup, tenant::Tenant};
use crate::{
    domain::{caller::Caller, credential::api_key_digest, digest::Digest},
    ports::agent_gate::Denied,
};

/// Admits callers under one [`Setup`], and remembers each as last read. Only credentials that exist
/// are kept, so guessing cannot make it grow.
pub struct Callers {
    records: Records,
    setup: Setup,
    static_credential: Option<Digest>,
    known: RwLock<HashMap<Digest, Arc<Caller>>>,
}

impl Callers {
    pub fn new(records: Records, setup: Setup) -> Self {
        let static_credential = setup.token.as_ref().map(|token| token.stored_digest(&records.key));
        Self { records, setup, static_credential, known: RwLock::default() }
    }

    /// The answer may be stale: what is done with it must depend on the caller's version.
    pub async fn find(&self, bearer: &str) -> Result<Arc<Caller>, Denied> {
        let credential = match &self.setup.token {
            Some(token) if token.matches(bearer) => self.static_credential,
            _ => api_key_digest(bearer),
        };
        self.recall(&credential.ok_or(Denied::Unauthenticated)?).await
    }

    /// As [`Self::find`], for a caller that may have been admitted before a reload.
    pub async fn recall(&self, credential: &Digest) -> Result<Arc<Caller>, Denied> {
        let known =
            self.known.read().unwrap_or_else(PoisonError::into_inner).get(credential).cloned();
        match known.filter(|caller| caller.is_live(self.records.clock.now())) {
            Some(caller) => Ok(caller),
            None => self.read(credential).await,
        }
    }

    pub async fn refresh(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        self.read(&caller.connection().credential).await
    }

    pub fn tenant(&self, caller: &Caller) -> Result<&Arc<Tenant>, Denied> {
        self.setup.tenants.get(caller.tenant()).ok_or(Denied::Unauthenticated)
    }

    async fn read(&self, credential: &Digest) -> Result<Arc<Caller>, Denied> {
        let now = self.records.clock.now();
        let caller = (self.records.authority.by_credential(credential).await?)
            .filter(|authority| self.setup.tenants.contains_key(&authority.tenant))
            .and_then(|authority| Caller::admit(authority, &self.setup.zones, now))
            .map(Arc::new);
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        match &caller {
            Some(caller) => known.insert(*credential, caller.clone()),
            None => known.remove(credential),
        };
        caller.ok_or(Denied::Unauthenticated)
    }
}
