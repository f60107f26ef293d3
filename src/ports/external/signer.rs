use async_trait::async_trait;
use ed25519_dalek::{Signature, VerifyingKey};

use crate::ports::unavailable::Result;

/// Holds the install's Ed25519 signing key, and during a rotation its successor. They are not touched
/// until one of these is called.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait Signer: Send + Sync {
    /// Makes a key unless there is one. Of processes that race, all end up with the same.
    async fn create(&self) -> Result<()>;

    /// Oldest first. Once there is one, they change only by [`Self::reread`] or by this signer's own doing.
    async fn public_keys(&self) -> Result<Vec<VerifyingKey>>;

    /// Looks for keys that another process has added.
    async fn reread(&self) -> Result<()>;

    async fn sign(&self, key: &VerifyingKey, text: &[u8]) -> Result<Signature>;

    /// Durably adds a new key after the others.
    async fn add_key(&self) -> Result<VerifyingKey>;

    /// Durably forgets the keys before this one. False if only the operator can.
    async fn retire_before(&self, key: &VerifyingKey) -> Result<bool>;

    /// Encrypts for `key` what one of its keys can decrypt. `None` if none can.
    async fn rewrap(&self, key: &VerifyingKey, wrapped: Vec<u8>) -> Result<Option<Vec<u8>>>;
}
