//! A change of the signing key, and whom a verifier believes after it.

use serde::{Deserialize, Serialize};

use super::checkpoint::VerifierKey;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeyRotation {
    pub previous_key: VerifierKey,
    pub new_key: VerifierKey,
    /// [`Self::text`], signed by the previous key. `None` if that was lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RotationError {
    #[error("the change to the key {0} is forged: the previous key did not sign it")]
    Forged(String),
    #[error(
        "the ledger changes to the key {0}, for which no given key vouches; if an earlier key was \
         lost and you trust this one, give it too"
    )]
    Unvouched(String),
}

/// The keys that were given, and each that one of them has announced.
#[derive(Default)]
pub struct TrustedKeys {
    keys: Vec<VerifierKey>,
    rotations: Vec<KeyRotation>,
}

impl KeyRotation {
    /// Its first line is no origin, so it cannot pass for a checkpoint.
    pub fn text(&self) -> String {
        format!("doorward key rotation v1\n{}\n{}\n", self.previous_key, self.new_key)
    }
}

impl TrustedKeys {
    pub fn new(keys: Vec<VerifierKey>) -> Self {
        Self { keys, rotations: Vec::new() }
    }

    pub fn all(&self) -> &[VerifierKey] {
        &self.keys
    }

    pub fn follow(&mut self, rotation: KeyRotation) -> Result<(), RotationError> {
        let KeyRotation { previous_key, new_key, note } = &rotation;
        if let Some(note) = note {
            if !previous_key.has_signed(note, &rotation.text()) {
                return Err(RotationError::Forged(new_key.to_string()));
            }
            if self.keys.contains(previous_key) && !self.keys.contains(new_key) {
                self.keys.push(new_key.clone());
            }
        }
        if !self.rotations.contains(&rotation) {
            self.rotations.push(rotation);
        }
        Ok(())
    }

    /// Each rotation must lead to a trusted key, at once or through later ones. With no key, nothing is judged.
    pub fn require_all_vouched(&self) -> Result<(), RotationError> {
        let mut vouched = Vec::from_iter(&self.keys);
        for KeyRotation { previous_key, new_key, .. } in self.rotations.iter().rev() {
            if !self.keys.is_empty() && !vouched.contains(&new_key) {
                return Err(RotationError::Unvouched(new_key.to_string()));
            }
            vouched.push(previous_key);
        }
        Ok(())
    }
}
