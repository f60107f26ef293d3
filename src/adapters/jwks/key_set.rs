//! An issuer's keys, as of one fetch.

use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Validation, decode,
    jwk::{Jwk, PublicKeyUse},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::domain::jwt::{self, Rejection};

/// A token, and what its header says of its key.
pub struct Signed {
    pub token: String,
    pub algorithm: Algorithm,
    pub kid: Option<String>,
}

#[derive(Deserialize)]
#[serde(from = "Published")]
pub struct KeySet(Vec<Key>);

/// Each key is read on its own, so that one of an unknown kind spoils no other.
#[derive(Deserialize)]
struct Published {
    keys: Vec<Value>,
}

struct Key {
    kid: Option<String>,
    algorithms: Vec<Algorithm>,
    public: DecodingKey,
}

impl From<Published> for KeySet {
    fn from(Published { keys }: Published) -> Self {
        Self(keys.into_iter().filter_map(Key::read).collect())
    }
}

impl KeySet {
    /// `None` if the key is not in this set, and so might be in a newer one.
    pub fn judge(&self, signed: &Signed) -> Option<Result<(), Rejection>> {
        let named = || self.0.iter().filter(|key| signed.kid.is_none() || key.kid == signed.kid);
        if named().any(|key| key.made(signed)) {
            return Some(Ok(()));
        }
        let is_known = signed.kid.is_some() && named().next().is_some();
        is_known.then_some(Err(Rejection("its signature is wrong")))
    }

    pub fn count_for(&self, algorithms: &[jwt::Algorithm]) -> usize {
        let is_listed =
            |it: &Algorithm| super::ours(*it).is_some_and(|it| algorithms.contains(&it));
        self.0.iter().filter(|key| key.algorithms.iter().any(is_listed)).count()
    }
}

impl Key {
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
    fn made(&self, Signed { token, algorithm, .. }: &Signed) -> bool {
        let mut signature_only = Validation::new(*algorithm);
        signature_only.required_spec_claims.clear();
        (signature_only.validate_exp, signature_only.validate_aud) = (false, false);
        self.algorithms.contains(algorithm)
            && decode::<IgnoredAny>(token, &self.public, &signature_only).is_ok()
    }
}
