//! How a person at a browser becomes a [`Human`]. No agent's credential does anything here.

use async_trait::async_trait;
use secrecy::SecretString;

use super::admin_error::AdminError;
use crate::domain::identity::{Human, Password};
use crate::domain::primitives::UserName;
use crate::ports::unavailable::Result;

/// The two tokens for a browser to keep. They are returned once, and stored nowhere.
pub struct SessionTokens {
    pub session: SecretString,
    pub device: SecretString,
}

/// Who is at the sign-in form, as far as can be told.
pub struct SignInClient {
    pub address: String,
    pub device: Option<SecretString>,
}

#[async_trait]
pub trait SignInApi: Send + Sync {
    /// An unknown name, a disabled user and a wrong password get the same answer for the same work.
    async fn sign_in(
        &self,
        name: &str,
        password: SecretString,
        from: SignInClient,
    ) -> Result<SessionTokens, AdminError>;

    /// The session's user, as they are now.
    async fn admit(&self, session: &str) -> Result<Option<Human>>;

    async fn sign_out(&self, session: &str) -> Result<()>;

    /// For a step that a borrowed browser must not take. Guesses are limited as at sign-in.
    async fn confirm_password(
        &self,
        human: &Human,
        password: SecretString,
    ) -> Result<(), AdminError>;

    /// Ends all of the user's sessions, and returns a new one.
    async fn change_password(
        &self,
        human: &Human,
        current: SecretString,
        new: Password,
    ) -> Result<SessionTokens, AdminError>;

    /// An invitation is open until it expires or any user exists.
    async fn check_invitation(&self, invitation: &str) -> Result<(), AdminError>;

    /// Creates the first user, as the default tenant's owner, and returns their session.
    async fn accept_invitation(
        &self,
        invitation: &str,
        name: &UserName,
        password: Password,
    ) -> Result<SessionTokens, AdminError>;
}
