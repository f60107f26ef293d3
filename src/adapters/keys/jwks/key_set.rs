//! An issuer's keys, as of one fetch.

use std::collections::HashSet;

use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Validation, decode,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::domain::identity::jwt::{JwtAlgorithm, JwtRejection};
use crate::domain::primitives::Digest;

const MAX_VERIFIED: usize = 10_000;

/// A token, and what its header says of its key.
pub struct SignedToken {
    pub token: String,
    pub algorithm: Algorithm,
    pub kid: Option<String>,
}

#[derive(Deserialize)]
#[serde(from = "JwksDocument")]
pub struct KeySet {
    keys: Vec<IssuerKey>,
    /// The digests of tokens whose signatures held. They go with the set, so a withdrawn key leaves none.
    verified: RwLock<HashSet<Digest>>,
}

/// Each key is read on its own, so that one of an unknown kind spoils no other.
#[derive(Deserialize)]
struct JwksDocument {
    keys: Vec<Value>,
}

struct IssuerKey {
    kid: Option<String>,
    algorithms: Vec<Algorithm>,
    public: DecodingKey,
}

impl From<JwksDocument> for KeySet {
    fn from(JwksDocument { keys }: JwksDocument) -> Self {
        Self {
            keys: keys.into_iter().filter_map(IssuerKey::read).collect(),
            verified: RwLock::default(),
        }
    }
}

impl KeySet {
    /// `None` if the key is not in this set, and so might be in a newer one.
    pub fn judge(&self, signed: &SignedToken) -> Option<Result<(), JwtRejection>> {
        let named = || self.keys.iter().filter(|key| signed.kid.is_none() || key.kid == signed.kid);
        let digest = Digest::of(&signed.token);
        if self.verified.read().contains(&digest) {
            return Some(Ok(()));
        }
        if named().any(|key| key.made(signed)) {
            let mut verified = self.verified.write();
            if verified.len() < MAX_VERIFIED {
                verified.insert(digest);
            }
            return Some(Ok(()));
        }
        let is_known = signed.kid.is_some() && named().next().is_some();
        is_known.then_some(Err(JwtRejection("its signature is wrong")))
    }

    pub fn count_for(&self, algorithms: &[JwtAlgorithm]) -> usize {
        let is_listed = |it: &Algorithm| ours(*it).is_some_and(|it| algorithms.contains(&it));
        self.keys.iter().filter(|key| key.algorithms.iter().any(is_listed)).count()
    }
}

impl IssuerKey {
    fn read(published: Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(published).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok()?;
        let (family, about) = (public.family(), jwk.common);
        let signs = about.public_key_use.is_none_or(|purpose| purpose == PublicKeyUse::Signature);
        let is_allowed = |it: &Algorithm| about.key_algorithm.is_none_or(|own| own == (*it).into());
        let algorithms = family.algorithms().iter().copied().filter(is_allowed).collect();
        let key = Self { kid: about.key_id, algorithms, public };
        (signs && family != AlgorithmFamily::Hmac).then_some(key)
    }

    /// Only the signature: the domain judges the claims, by the clock that replicas share.
    fn made(&self, SignedToken { token, algorithm, .. }: &SignedToken) -> bool {
        let mut signature_only = Validation::new(*algorithm);
        signature_only.required_spec_claims.clear();
        (signature_only.validate_exp, signature_only.validate_aud) = (false, false);
        self.algorithms.contains(algorithm)
            && decode::<IgnoredAny>(token, &self.public, &signature_only).is_ok()
    }
}

pub fn ours(algorithm: Algorithm) -> Option<JwtAlgorithm> {
    serde_json::from_value(json!(algorithm)).ok()
}
