use async_trait::async_trait;

use crate::domain::identity::jwt::{JwtClaims, JwtRejection};
use crate::ports::unavailable::Unavailable;

/// Checks who signed a JWT. What its claims are worth is for the domain to say.
#[async_trait]
pub trait TokenVerifier: Send + Sync {
    /// The claims, if a key that the issuer named in them publishes has signed them. Nothing in a
    /// token chooses what is fetched, and the wait is bounded.
    async fn verify(&self, token: &str) -> Result<JwtClaims, JwtError>;
}

#[derive(Debug, thiserror::Error)]
pub enum JwtError {
    #[error(transparent)]
    Rejected(#[from] JwtRejection),
    /// The issuer's keys cannot be had, so the token may yet be good.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}
