//! How a person at a browser becomes a [`Human`]. No agent's credential does anything here.

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::admin_error::AdminError;
use crate::domain::identity::{
    Human, PasskeyCreation, PasskeyResponse, Password, RelyingParty, SignInChallenge, SsoAttempt,
};
use crate::domain::primitives::{Base64Url, Digest, PasskeyId, TenantName, UserName};
use crate::ports::external::SsoResponse;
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

/// What the sign-in page offers. It names no tenant.
#[derive(Clone, Copy)]
pub struct SignInOptions {
    pub has_tenants: bool,
    /// How many have single sign-on.
    pub sso_tenants: usize,
}

/// What a browser needs to ask a passkey for a signature, or to make one.
pub struct PasskeyPrompt {
    pub rp_id: String,
    pub challenge: Digest,
    /// The user's passkeys, where the user is known.
    pub credentials: Vec<Base64Url>,
    /// To be sent back with the answer: the decisions that are signed together, if there are several.
    pub batch: Vec<Digest>,
    /// To be sent back with the answer, for signing in and enrolling.
    pub issued: Option<SignInChallenge>,
}

#[async_trait]
pub trait SignInApi: Send + Sync {
    fn options(&self) -> SignInOptions;

    /// Returns what the browser must keep, and where it goes. The tenant may be left out if only one
    /// has single sign-on, or for `default`.
    async fn begin_sso(
        &self,
        tenant: Option<TenantName>,
        is_confirmation: bool,
    ) -> Result<(SsoAttempt, Url), AdminError>;

    async fn finish_sso(
        &self,
        attempt: &SsoAttempt,
        response: &SsoResponse,
    ) -> Result<SessionTokens, AdminError>;

    /// `name` may be `TENANT/NAME`, and otherwise means the oldest user who has it.
    /// An unknown name, a disabled user and a wrong password get the same answer for the same work.
    async fn sign_in(
        &self,
        name: &str,
        password: SecretString,
        from: SignInClient,
    ) -> Result<SessionTokens, AdminError>;

    /// `None` if browsers would refuse passkeys at the server's address.
    fn relying_party(&self) -> Option<RelyingParty>;

    /// For signing in, or with a human, for enrolling. It stores nothing.
    async fn passkey_prompt(&self, human: Option<&Human>) -> Result<PasskeyPrompt, AdminError>;

    /// A challenge opens one session at most.
    async fn sign_in_by_passkey(
        &self,
        name: &str,
        response: &PasskeyResponse,
        issued: SignInChallenge,
    ) -> Result<SessionTokens, AdminError>;

    /// It needs the password, so that a borrowed browser cannot add one.
    async fn enroll_passkey(
        &self,
        human: &Human,
        password: SecretString,
        label: &str,
        created: &PasskeyCreation,
        issued: SignInChallenge,
    ) -> Result<(), AdminError>;

    async fn remove_passkey(&self, human: &Human, id: PasskeyId) -> Result<(), AdminError>;

    /// The session's user, as they are now.
    async fn admit(&self, session: &str) -> Result<Option<Human>>;

    async fn sign_out(&self, session: &str) -> Result<()>;

    /// For a step that a borrowed browser must not take. Guesses are limited as at sign-in. One
    /// who is confirmed needs none, and a user of single sign-on must be.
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
