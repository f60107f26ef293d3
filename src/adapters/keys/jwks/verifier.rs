use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use jsonwebtoken::{dangerous::insecure_decode_claims, decode_header};

use super::cache::JwksCache;
use super::key_set::{SignedToken, ours};
use crate::domain::identity::jwt::{JwtClaims, JwtRejection};
use crate::ports::external::{JwtError, TokenVerifier};

/// The key caches, by issuer.
pub struct JwksVerifier(pub HashMap<String, Arc<JwksCache>>);

#[async_trait]
impl TokenVerifier for JwksVerifier {
    async fn verify(&self, token: &str) -> Result<JwtClaims, JwtError> {
        let malformed = |_| JwtRejection("it is not a signed JWT");
        let header = decode_header(token).map_err(malformed)?;
        let algorithm = ours(header.alg).ok_or(JwtRejection("its `alg` is not asymmetric"))?;
        let claims = JwtClaims::read(algorithm, insecure_decode_claims(token).map_err(malformed)?)?;
        let jwks_cache = self.0.get(&claims.identity.issuer);
        let jwks_cache = jwks_cache.ok_or(JwtRejection("its `iss` is not a configured issuer"))?;
        let signed =
            SignedToken { token: token.to_owned(), algorithm: header.alg, kid: header.kid };
        jwks_cache.check(signed).await.map(|()| claims)
    }
}
