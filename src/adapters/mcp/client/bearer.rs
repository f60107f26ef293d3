use std::sync::Arc;

use secrecy::SecretString;

use super::transport::TransportError;
use crate::domain::primitives::Digest;
use crate::ports::tools::UpstreamCredentials;

/// Where one session gets its tokens.
#[derive(Clone)]
pub struct BearerSource {
    pub credentials: Arc<dyn UpstreamCredentials>,
    /// `None` for a session that only lists, and with client credentials.
    pub login: Option<Digest>,
}

impl BearerSource {
    pub async fn token(&self, rejected: Option<&str>) -> Result<SecretString, TransportError> {
        self.credentials
            .token(self.login, rejected)
            .await
            .map_err(|why| TransportError::Unauthorized(why.0))
    }
}
