//! Check 1: who holds this credential, and is it live?

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use super::{federation::Federation, records::Records, setup::Setup, tenant::Tenant};
use crate::{
    domain::{
        caller::Caller,
        credential::api_key_digest,
        digest::Digest,
        pass::{Pass, Proof},
    },
    ports::agent_gate::Denied,
};

/// Admits callers under one [`Setup`], and remembers each connection as last read. Only those that
/// exist are kept, so guessing cannot make it grow.
pub struct Callers {
    records: Records,
    setup: Setup,
    static_credential: Option<Digest>,
    /// As stored, with no token's terms applied, so that no token can inherit another's.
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
        match credential {
            Some(credential) => self.snapshot(&credential).await,
            None => self.find_by_jwt(bearer).await,
        }
    }

    /// As [`Self::find`], for a caller that may have been admitted before a reload.
    pub async fn recall(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        self.as_proved_by(caller, self.snapshot(&caller.connection().credential).await?)
    }

    pub async fn refresh(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        self.as_proved_by(caller, self.read(&caller.connection().credential).await?)
    }

    pub fn tenant(&self, caller: &Caller) -> Result<&Arc<Tenant>, Denied> {
        self.setup.tenants.get(caller.tenant()).ok_or(Denied::Unauthenticated)
    }

    async fn find_by_jwt(&self, token: &str) -> Result<Arc<Caller>, Denied> {
        let federation = self.federation()?;
        let claims = federation.verify(token).await?;
        let (tenant, pass) = federation.honour(&claims)?;
        if self.remembered(&pass.credential).is_none() {
            federation.enrol(tenant, &claims, &pass).await?;
        }
        let stored = self.snapshot(&pass.credential).await?;
        self.bearing(&stored, pass)
    }

    /// The `stored` connection, on the terms that the proof of `earlier` is worth now.
    fn as_proved_by(&self, earlier: &Caller, stored: Arc<Caller>) -> Result<Arc<Caller>, Denied> {
        let pass = match earlier.proof() {
            None => return Ok(stored),
            Some(Proof::Jwt(claims)) => self.federation()?.honour(claims)?.1,
        };
        self.bearing(&stored, pass)
    }

    fn bearing(&self, stored: &Caller, pass: Pass) -> Result<Arc<Caller>, Denied> {
        let caller = stored.bearing(pass, &self.setup.zones, self.records.clock.now());
        caller.map(Arc::new).ok_or(Denied::Unauthenticated)
    }

    fn federation(&self) -> Result<&Federation, Denied> {
        self.setup.federation.as_deref().ok_or(Denied::Unauthenticated)
    }

    async fn snapshot(&self, credential: &Digest) -> Result<Arc<Caller>, Denied> {
        match self.remembered(credential) {
            Some(caller) => Ok(caller),
            None => self.read(credential).await,
        }
    }

    fn remembered(&self, credential: &Digest) -> Option<Arc<Caller>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known.get(credential).filter(|caller| caller.is_live(self.records.clock.now())).cloned()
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
