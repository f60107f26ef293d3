//! Check 1: who holds this credential, and is it live?

use std::{collections::HashMap, sync::Arc};

use parking_lot::RwLock;

use super::{
    access_token_cache::AccessTokenCache, jwt_authenticator::JwtAuthenticator,
    runtime_config::RuntimeConfig,
};
use crate::app::stores::Stores;
use crate::app::tenants::Tenant;
use crate::domain::identity::jwt::JwtClaims;
use crate::domain::identity::{
    Caller, TokenPermissions, VerifiedToken, access_token_digest, api_key_digest,
};
use crate::domain::primitives::Digest;
use crate::ports::inbound::CallError;

/// Admits callers under one [`RuntimeConfig`], and remembers each connection as last read. Only those that
/// exist are kept, so guessing cannot make it grow.
pub struct AgentAuthenticator {
    stores: Stores,
    config: RuntimeConfig,
    static_credential: Option<Digest>,
    /// As stored, with no token's terms applied, so that no token can inherit another's.
    known: RwLock<HashMap<Digest, Arc<Caller>>>,
    access_tokens: AccessTokenCache,
}

impl AgentAuthenticator {
    pub fn new(stores: Stores, config: RuntimeConfig) -> Self {
        let static_credential = config.token.as_ref().map(|token| token.stored_digest(&stores.key));
        Self {
            stores,
            config,
            static_credential,
            known: RwLock::default(),
            access_tokens: AccessTokenCache::default(),
        }
    }

    /// The answer may be stale: what is done with it must depend on the caller's version.
    pub async fn authenticate(&self, bearer: &str) -> Result<Arc<Caller>, CallError> {
        let credential = match &self.config.token {
            Some(token) if token.matches(bearer) => self.static_credential,
            _ => api_key_digest(bearer),
        };
        if let Some(credential) = credential {
            return self.snapshot(&credential).await;
        }
        match access_token_digest(bearer) {
            Some(token) => self.access_tokens.snapshot(&token, &self.stores, &self.config).await,
            None => self.find_by_jwt(bearer).await,
        }
    }

    /// As [`Self::authenticate`], for a caller that may have been admitted before a reload.
    pub async fn cached(&self, caller: &Caller) -> Result<Arc<Caller>, CallError> {
        let credential = &caller.connection().credential;
        match caller.proof() {
            None => self.snapshot(credential).await,
            Some(VerifiedToken::Jwt(claims)) => {
                self.with_claims(claims, self.snapshot(credential).await?)
            }
            Some(VerifiedToken::AccessToken(token)) => {
                self.access_tokens.snapshot(token, &self.stores, &self.config).await
            }
        }
    }

    pub async fn reload(&self, caller: &Caller) -> Result<Arc<Caller>, CallError> {
        let credential = &caller.connection().credential;
        match caller.proof() {
            None => self.read(credential).await,
            Some(VerifiedToken::Jwt(claims)) => {
                self.with_claims(claims, self.read(credential).await?)
            }
            Some(VerifiedToken::AccessToken(token)) => {
                self.access_tokens.read(token, &self.stores, &self.config).await
            }
        }
    }

    pub fn tenant(&self, caller: &Caller) -> Result<&Arc<Tenant>, CallError> {
        self.config.tenants.get(caller.tenant()).ok_or(CallError::Unauthenticated)
    }

    async fn find_by_jwt(&self, token: &str) -> Result<Arc<Caller>, CallError> {
        let jwt = self.jwt()?;
        let claims = jwt.verify(token).await?;
        let (tenant, grant) = jwt.validate(&claims)?;
        if self.remembered(&grant.credential).is_none() || jwt.needs_update(&claims, &grant) {
            jwt.register(tenant, &claims, &grant).await?;
        }
        let stored = self.snapshot(&grant.credential).await?;
        self.with_token(&stored, grant)
    }

    /// The `stored` connection, on the terms that `claims` are worth now.
    fn with_claims(
        &self,
        claims: &Arc<JwtClaims>,
        stored: Arc<Caller>,
    ) -> Result<Arc<Caller>, CallError> {
        self.with_token(&stored, self.jwt()?.validate(claims)?.1)
    }

    fn with_token(
        &self,
        stored: &Caller,
        grant: TokenPermissions,
    ) -> Result<Arc<Caller>, CallError> {
        let caller = stored.with_token(grant, &self.config.admission, self.stores.clock.now());
        caller.map(Arc::new).ok_or(CallError::Unauthenticated)
    }

    fn jwt(&self) -> Result<&JwtAuthenticator, CallError> {
        self.config.jwt.as_deref().ok_or(CallError::Unauthenticated)
    }

    async fn snapshot(&self, credential: &Digest) -> Result<Arc<Caller>, CallError> {
        match self.remembered(credential) {
            Some(caller) => Ok(caller),
            None => self.read(credential).await,
        }
    }

    fn remembered(&self, credential: &Digest) -> Option<Arc<Caller>> {
        let known = self.known.read();
        known.get(credential).filter(|caller| caller.is_live(self.stores.clock.now())).cloned()
    }

    async fn read(&self, credential: &Digest) -> Result<Arc<Caller>, CallError> {
        let now = self.stores.clock.now();
        let caller = (self.stores.identity.by_credential(credential).await?)
            .filter(|snapshot| self.config.tenants.contains_key(&snapshot.tenant))
            .and_then(|snapshot| Caller::admit(snapshot, &self.config.admission, now))
            .map(Arc::new);
        let mut known = self.known.write();
        match &caller {
            Some(caller) => known.insert(*credential, caller.clone()),
            None => known.remove(credential),
        };
        caller.ok_or(CallError::Unauthenticated)
    }
}
