use async_trait::async_trait;
use ed25519_dalek::{Signature, VerifyingKey};

use crate::ports::unavailable::Result;

/// Holds the install's Ed25519 signing key. It is not touched until one of these is called, and it
/// does not change once it has been read.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait Signer: Send + Sync {
    /// Makes a key unless there is one. Of processes that race, all end up with the same.
    async fn create(&self) -> Result<()>;

    /// `None` if there is no key.
    async fn public_key(&self) -> Result<Option<VerifyingKey>>;

    async fn sign(&self, text: &[u8]) -> Result<Signature>;
}
