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
            // No key is ever used again, and one that came back would seem to vouch for those between.
            if self.rotations.iter().any(|earlier| earlier.previous_key == rotation.new_key) {
                return Err(RotationError::Forged(rotation.new_key.to_string()));
            }
            self.rotations.push(rotation);
        }
        Ok(())
    }

    /// Each rotation must lead to a trusted key, at once or through later ones. With no key, nothing is judged.
    pub fn require_all_vouched(&self) -> Result<(), RotationError> {
        let mut vouched = Vec::from_iter(&self.keys);
        let mut replaced = Vec::new();
        for KeyRotation { previous_key, new_key, .. } in self.rotations.iter().rev() {
            // One that was interrupted, and begun again with another key, never took effect.
            if replaced.contains(&previous_key) {
                continue;
            }
            replaced.push(previous_key);
            if !self.keys.is_empty() && !vouched.contains(&new_key) {
                return Err(RotationError::Unvouched(new_key.to_string()));
            }
            vouched.push(previous_key);
        }
        Ok(())
    }
}

/// The first of `held` that the install has never had. One that it has had may be the one that leaked.
pub fn unused_key<'a, K>(
    held: &'a [K],
    had: &[VerifierKey],
    verifier_of: impl Fn(&K) -> Option<VerifierKey>,
) -> Option<&'a K> {
    held.iter().find(|key| verifier_of(key).is_some_and(|it| !had.contains(&it)))
}

#[cfg(test)]
mod tests {
    use ed25519_dalek::{Signer, SigningKey};

    use super::*;

    fn key(number: u8) -> VerifierKey {
        VerifierKey::of("ab12", &SigningKey::from_bytes(&[number; 32]).verifying_key()).unwrap()
    }

    /// Each rotation is from one key to another, with the key that signs it.
    fn accepts(given: &[u8], rotations: &[(u8, u8, Option<u8>)]) -> bool {
        let mut keys = TrustedKeys::new(given.iter().copied().map(key).collect());
        let followed = rotations.iter().try_for_each(|&(from, to, signer)| {
            let bare = KeyRotation { previous_key: key(from), new_key: key(to), note: None };
            let signature =
                signer.map(|it| SigningKey::from_bytes(&[it; 32]).sign(bare.text().as_bytes()));
            let note = signature.map(|it| key(from).note(&bare.text(), &it).unwrap());
            keys.follow(KeyRotation { note, ..bare })
        });
        followed.and_then(|()| keys.require_all_vouched()).is_ok()
    }

    #[test]
    fn only_a_trusted_key_vouches_for_another() {
        let twice = [(0, 1, Some(0)), (1, 2, Some(1))];
        assert!(accepts(&[0], &twice) && accepts(&[2], &twice) && accepts(&[0], &twice.repeat(2)));
        assert!(accepts(&[0, 2], &[(0, 1, None), (0, 2, None)]));
        assert!(!accepts(&[0], &[(0, 9, Some(9))]));
        assert!(!accepts(&[0], &[(8, 9, Some(8))]));
        assert!(!accepts(&[0], &[(0, 9, None)]));
        assert!(!accepts(&[0], &[(0, 9, None), (9, 0, Some(9))]));
    }
}
