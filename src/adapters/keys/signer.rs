//! Signing keys that this process holds.

use std::sync::Arc;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};

use super::{cipher::Cipher, key_source::KeySource};
use crate::ports::external::Signer;
use crate::ports::{Result, Unavailable};

const WRAPPED: &str = "sealing key";

pub struct LocalSigner {
    source: Arc<KeySource>,
    keys: ArcSwap<Vec<SigningKey>>,
}

impl LocalSigner {
    pub fn new(source: KeySource) -> Self {
        Self { source: Arc::new(source), keys: ArcSwap::default() }
    }

    pub(super) async fn wrap(&self, key: &VerifyingKey, plain: Vec<u8>) -> Result<Vec<u8>> {
        Cipher::derived_from(self.private(key).await?.as_bytes())?.encrypt(WRAPPED, plain)
    }

    /// `None` if none of its keys wrapped it.
    pub(super) async fn unwrap(&self, wrapped: &[u8]) -> Result<Option<Vec<u8>>> {
        let open = |key: &SigningKey| {
            Cipher::derived_from(key.as_bytes()).ok()?.decrypt(WRAPPED, wrapped.into())
        };
        Ok(self.keys().await?.iter().find_map(open))
    }

    async fn keys(&self) -> Result<Arc<Vec<SigningKey>>> {
        if self.keys.load().is_empty() {
            self.reread().await?;
        }
        Ok(self.keys.load_full())
    }

    async fn private(&self, public: &VerifyingKey) -> Result<SigningKey> {
        let found = self.keys().await?.iter().find(|key| key.verifying_key() == *public).cloned();
        found.ok_or_else(|| Unavailable::new("the signing key has just changed; try again"))
    }

    async fn unblocked<T: Send + 'static>(
        &self,
        work: impl FnOnce(&KeySource) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let source = self.source.clone();
        tokio::task::spawn_blocking(move || work(&source)).await.map_err(Unavailable::new)?
    }

    async fn store(&self, keys: Vec<SigningKey>) -> Result<()> {
        self.unblocked(move |source| source.replace(&keys)).await?;
        self.reread().await
    }
}

#[async_trait]
impl Signer for LocalSigner {
    async fn create(&self) -> Result<()> {
        self.unblocked(KeySource::create).await
    }

    async fn public_keys(&self) -> Result<Vec<VerifyingKey>> {
        Ok(self.keys().await?.iter().map(SigningKey::verifying_key).collect())
    }

    async fn reread(&self) -> Result<()> {
        self.keys.store(self.unblocked(KeySource::read).await?.into());
        Ok(())
    }

    async fn sign(&self, key: &VerifyingKey, text: &[u8]) -> Result<Signature> {
        Ok(self.private(key).await?.sign(text))
    }

    async fn add_key(&self) -> Result<VerifyingKey> {
        let new = SigningKey::from_bytes(&rand::random());
        self.store(self.keys().await?.iter().chain([&new]).cloned().collect()).await?;
        Ok(new.verifying_key())
    }

    async fn retire_before(&self, key: &VerifyingKey) -> Result<bool> {
        let keys = self.keys().await?;
        let kept = Vec::from_iter(keys.iter().skip_while(|it| it.verifying_key() != *key).cloned());
        Ok(kept.len() == keys.len() || !kept.is_empty() && self.store(kept).await.is_ok())
    }

    async fn rewrap(&self, key: &VerifyingKey, wrapped: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let Some(plain) = self.unwrap(&wrapped).await? else { return Ok(None) };
        self.wrap(key, plain).await.map(Some)
    }
}
