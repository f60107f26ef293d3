//! Stored tokens are encrypted under a random key, which the database holds only encrypted under the
//! signing key. So a rotation rewrites that one value, and races with no token's refresh.

use std::sync::Arc;

use async_trait::async_trait;

use super::{cipher::Cipher, signer::LocalSigner};
use crate::ports::external::{Sealer, Signer};
use crate::ports::store::CheckpointStore;
use crate::ports::{Result, Unavailable};

pub struct LocalSealer {
    pub signer: Arc<LocalSigner>,
    pub store: Arc<dyn CheckpointStore>,
}

impl LocalSealer {
    async fn cipher(&self) -> Result<Cipher> {
        let missing = || {
            Unavailable::new(
                "this process lacks the install's signing key; start the server first, or run `doorward check`",
            )
        };
        let mut identity = self.store.identity().await?;
        if !self.signer.public_keys().await?.iter().any(|key| identity.has_key(key)) {
            self.signer.reread().await?;
        }
        if identity.sealing_key.is_empty() {
            let ours =
                self.signer.public_keys().await?.into_iter().find(|key| identity.has_key(key));
            let (ours, under) = ours.zip(identity.key).ok_or_else(missing)?;
            let wrapped = self.signer.wrap(&ours, rand::random::<[u8; 32]>().into()).await?;
            self.store.adopt_sealing_key(&under, &wrapped).await?;
            identity = self.store.identity().await?;
        }
        Cipher::derived_from(&self.signer.unwrap(&identity.sealing_key).await?.ok_or_else(missing)?)
    }
}

#[async_trait]
impl Sealer for LocalSealer {
    async fn seal(&self, context: &str, plain: String) -> Result<Vec<u8>> {
        self.cipher().await?.encrypt(context, plain.into_bytes())
    }

    async fn open(&self, context: &str, sealed: Vec<u8>) -> Result<Option<Vec<u8>>> {
        Ok(self.cipher().await?.decrypt(context, sealed))
    }
}
