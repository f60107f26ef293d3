//! Checks a JWT's signature against the keys that its issuer publishes.

mod key_set;
mod keyring;
mod source;

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use jsonwebtoken::{dangerous::insecure_decode_claims, decode_header};
use serde_json::json;

use self::key_set::Signed;
pub use self::{keyring::Keyring, source::Source};
use crate::{
    domain::jwt::{Algorithm, Rejection, claims::Claims},
    ports::token_verifier::{TokenVerifier, Unverified},
};

/// The keyrings, by issuer.
pub struct Jwks(pub HashMap<String, Arc<Keyring>>);

#[async_trait]
impl TokenVerifier for Jwks {
    async fn verify(&self, token: &str) -> Result<Claims, Unverified> {
        let malformed = |_| Rejection("it is not a signed JWT");
        let header = decode_header(token).map_err(malformed)?;
        let algorithm = ours(header.alg).ok_or(Rejection("its `alg` is not asymmetric"))?;
        let claims = Claims::read(algorithm, insecure_decode_claims(token).map_err(malformed)?)?;
        let keyring = self.0.get(&claims.identity.issuer);
        let keyring = keyring.ok_or(Rejection("its `iss` is not a configured issuer"))?;
        let signed = Signed { token: token.to_owned(), algorithm: header.alg, kid: header.kid };
        keyring.check(signed).await.map(|()| claims)
    }
}

fn ours(algorithm: jsonwebtoken::Algorithm) -> Option<Algorithm> {
    serde_json::from_value(json!(algorithm)).ok()
}
