use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};

use crate::domain::primitives::Digest;
use crate::ports::{Result, Unavailable};

/// AES-256-GCM, with the nonce before the text.
pub struct Cipher(RandomizedNonceKey);

impl Cipher {
    pub fn derived_from(secret: &[u8]) -> Result<Self> {
        let key = Digest::salted(b"doorward sealing key", secret);
        RandomizedNonceKey::new(&AES_256_GCM, &key.0).map(Self).map_err(Unavailable::new)
    }

    pub fn encrypt(&self, context: &str, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let nonce = self.0.seal_in_place_append_tag(Aad::from(context), &mut bytes);
        Ok([nonce.map_err(Unavailable::new)?.as_ref().as_slice(), &bytes].concat())
    }

    pub fn decrypt(&self, context: &str, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (nonce, bytes) = sealed.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(self.0.open_in_place(nonce, Aad::from(context), bytes).ok()?.to_vec())
    }
}
