use std::collections::HashMap;

use async_trait::async_trait;
use ed25519_dalek::VerifyingKey;

use crate::domain::ledger::{Checkpoint, CheckpointOrigin, KeyRotation, TreeHead, VerifierKey};
use crate::domain::primitives::TenantName;
use crate::ports::unavailable::Result;

/// The memory of what was signed, and with which key, shared by all replicas.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait CheckpointStore: Send + Sync {
    /// As it stands now, never from a cache.
    async fn identity(&self) -> Result<SigningIdentity>;

    /// Stores `key` as the install's, unless it has one.
    async fn adopt_key(&self, key: &VerifierKey) -> Result<()>;

    /// Stores the wrapped key for stored tokens, unless there is one or `under` is no longer the install's key.
    async fn adopt_sealing_key(&self, under: &VerifierKey, wrapped: &[u8]) -> Result<()>;

    /// Makes the new key the install's. Does nothing and returns `false` if either key has changed since `from`.
    async fn rotate(
        &self,
        from: &SigningIdentity,
        rotation: &KeyRotation,
        sealing_key: &[u8],
    ) -> Result<bool>;

    /// The largest head that `origin` has signed; at first, that of the empty tree.
    async fn last_signed(&self, origin: &CheckpointOrigin) -> Result<TreeHead>;

    /// Durably makes `next` the last signed. Does nothing and returns `false` if that is no longer
    /// `last`, the epoch has ended or the database is sealed.
    async fn advance(&self, last: &TreeHead, next: &Checkpoint) -> Result<bool>;
}

/// In whose name a database's ledgers are signed.
pub struct SigningIdentity {
    pub install: String,
    pub epoch: u64,
    pub key: Option<VerifierKey>,
    /// Oldest first.
    pub rotations: Vec<KeyRotation>,
    /// The key for stored tokens, encrypted under the signing key. Empty if there is none yet.
    pub sealing_key: Vec<u8>,
    /// The ledgers go on in another database.
    pub is_sealed: bool,
    /// When each tenant was last erased. A new one of that name signs under another origin.
    pub erased: HashMap<TenantName, u64>,
}

impl SigningIdentity {
    /// Every key that the install has had, oldest first.
    pub fn keys(&self) -> Vec<VerifierKey> {
        self.rotations.iter().map(|it| &it.previous_key).chain(&self.key).cloned().collect()
    }

    /// Whether this is the install's key now.
    pub fn has_key(&self, public: &VerifyingKey) -> bool {
        VerifierKey::of(&self.install, public).is_ok_and(|key| self.key == Some(key))
    }

    pub fn origin(&self, tenant: &TenantName) -> CheckpointOrigin {
        CheckpointOrigin {
            install: self.install.clone(),
            tenant: tenant.clone(),
            epoch: self.epoch.max(self.erased.get(tenant).copied().unwrap_or_default()),
        }
    }
}
