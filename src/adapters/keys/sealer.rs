//! AES-256-GCM under a key that is derived from the signing key, which replicas share and backups hold.

use async_trait::async_trait;
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};

use super::signer::LocalSigner;
use crate::domain::primitives::Digest;
use crate::ports::external::Sealer;
use crate::ports::{Result, Unavailable};

impl LocalSigner {
    async fn sealing_key(&self) -> Result<RandomizedNonceKey> {
        let missing = || Unavailable::new("there is no signing key yet; start the server first");
        let secret = Digest::salted(
            b"doorward sealing key",
            self.key().await?.ok_or_else(missing)?.as_bytes(),
        );
        RandomizedNonceKey::new(&AES_256_GCM, &secret.0).map_err(Unavailable::new)
    }
}

#[async_trait]
impl Sealer for LocalSigner {
    async fn seal(&self, context: &str, plain: String) -> Result<Vec<u8>> {
        let mut bytes = plain.into_bytes();
        let nonce =
            self.sealing_key().await?.seal_in_place_append_tag(Aad::from(context), &mut bytes);
        Ok([nonce.map_err(Unavailable::new)?.as_ref().as_slice(), &bytes].concat())
    }

    async fn open(&self, context: &str, mut sealed: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let key = self.sealing_key().await?;
        let Some((nonce, bytes)) = sealed.split_first_chunk_mut::<NONCE_LEN>() else {
            return Ok(None);
        };
        let plain =
            key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(context), bytes);
        Ok(plain.ok().map(|plain| plain.to_vec()))
    }
}
