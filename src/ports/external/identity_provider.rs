use async_trait::async_trait;
use url::Url;

use crate::domain::identity::Subject;
use crate::domain::identity::{SsoAttempt, SsoIdentity};
use crate::ports::unavailable::Result;

/// One tenant's OpenID provider. Every wait is bounded.
#[async_trait]
pub trait IdentityProvider: Send + Sync {
    /// Where to send the browser. For a confirmation, the provider is told to ask for the credentials again.
    async fn sign_in_page(&self, attempt: &SsoAttempt, is_confirmation: bool) -> Result<Url>;

    /// `None` if the provider refuses the code.
    async fn redeem(
        &self,
        attempt: &SsoAttempt,
        response: &SsoResponse,
    ) -> Result<Option<SsoGrant>>;

    /// `None` if the provider no longer honours the token.
    async fn refresh(&self, subject: &Subject, refresh_token: &str) -> Result<Option<SsoGrant>>;

    /// Says what was found, or fails if nobody could sign in.
    async fn probe(&self) -> Result<String>;
}

/// What a browser brings back.
pub struct SsoResponse {
    pub code: String,
    pub issuer: Option<String>,
}

pub struct SsoGrant {
    /// It may have taken the last one's place, so it must be kept even if the rest failed.
    pub refresh_token: Option<String>,
    pub identity: Result<SsoIdentity>,
}
