//! Check 1: who holds this credential, and is it live?

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use super::{
    authorization::Bearers, federation::Federation, records::Records, setup::Setup, tenant::Tenant,
};
use crate::{
    domain::{
        caller::Caller,
        credential::{access_token_digest, api_key_digest},
        digest::Digest,
        jwt::claims::Claims,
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
    bearers: Bearers,
}

impl Callers {
    pub fn new(records: Records, setup: Setup) -> Self {
        let static_credential = setup.token.as_ref().map(|token| token.stored_digest(&records.key));
        Self {
            records,
            setup,
            static_credential,
            known: RwLock::default(),
            bearers: Bearers::default(),
        }
    }

    /// The answer may be stale: what is done with it must depend on the caller's version.
    pub async fn find(&self, bearer: &str) -> Result<Arc<Caller>, Denied> {
        let credential = match &self.setup.token {
            Some(token) if token.matches(bearer) => self.static_credential,
            _ => api_key_digest(bearer),
        };
        if let Some(credential) = credential {
            return self.snapshot(&credential).await;
        }
        match access_token_digest(bearer) {
            Some(token) => self.bearers.snapshot(&token, &self.records, &self.setup).await,
            None => self.find_by_jwt(bearer).await,
        }
    }

    /// As [`Self::find`], for a caller that may have been admitted before a reload.
    pub async fn recall(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        let credential = &caller.connection().credential;
        match caller.proof() {
            None => self.snapshot(credential).await,
            Some(Proof::Jwt(claims)) => self.honouring(claims, self.snapshot(credential).await?),
            Some(Proof::AccessToken(token)) => {
                self.bearers.snapshot(token, &self.records, &self.setup).await
            }
        }
    }

    pub async fn refresh(&self, caller: &Caller) -> Result<Arc<Caller>, Denied> {
        let credential = &caller.connection().credential;
        match caller.proof() {
            None => self.read(credential).await,
            Some(Proof::Jwt(claims)) => self.honouring(claims, self.read(credential).await?),
            Some(Proof::AccessToken(token)) => {
                self.bearers.read(token, &self.records, &self.setup).await
            }
        }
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

    /// The `stored` connection, on the terms that `claims` are worth now.
    fn honouring(&self, claims: &Arc<Claims>, stored: Arc<Caller>) -> Result<Arc<Caller>, Denied> {
        self.bearing(&stored, self.federation()?.honour(claims)?.1)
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
