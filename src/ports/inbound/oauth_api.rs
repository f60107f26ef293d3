//! The ways into the built-in authorization server: one for clients, and one for humans.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::admin_error::AdminError;
use super::admin_views::ConnectionTerms;
use crate::domain::access::Scopes;
use crate::domain::identity::{Connection, Human};
use crate::domain::oauth::{
    AuthorizationError, AuthorizationRequest, AuthorizedClient, ClientAuthMethod,
    ClientCredentials, ConsentConnectionChoice, OAuthClient, OAuthParameters, OAuthRejection,
    OAuthServerConfig, RefreshToken,
};
use crate::domain::primitives::{ConnectionName, Json};
use crate::ports::unavailable::Unavailable;

/// What a client may ask. Nothing here gives it more than a human has. Each secret is returned
/// once, and stored nowhere.
#[async_trait]
pub trait OAuthApi: Send + Sync {
    /// `None` unless the config turns the server on.
    fn server_config(&self) -> Option<Arc<OAuthServerConfig>>;

    async fn register(&self, metadata: &Json) -> Result<RegisteredClient, OAuthError>;

    /// Of any requests that bring one code or refresh token, to any replicas, at most one succeeds.
    async fn issue(
        &self,
        server_config: &OAuthServerConfig,
        client: &ClientCredentials,
        form: &OAuthParameters,
    ) -> Result<IssuedTokens, OAuthError>;

    /// It holds from the next request. An unknown token is no error (RFC 7009).
    async fn revoke(
        &self,
        server_config: &OAuthServerConfig,
        client: &ClientCredentials,
        token: &str,
    ) -> Result<(), OAuthError>;
}

/// Each step reads the authorization request from its query, so nothing is kept between them.
/// While the server is off, each is [`AdminError::NotFound`].
#[async_trait]
pub trait ConsentApi: Send + Sync {
    /// Rejects what it can before anyone signs in. It fetches nothing.
    async fn precheck(&self, query: &OAuthParameters) -> Result<(), ConsentError>;

    /// For an owner or a member only, as is the answer.
    async fn offer(
        &self,
        human: &Human,
        query: &OAuthParameters,
    ) -> Result<ConsentOptions, ConsentError>;

    /// Returns where the browser takes the answer.
    async fn answer(
        &self,
        human: &Human,
        query: &OAuthParameters,
        answer: ConsentAnswer,
    ) -> Result<Url, ConsentError>;
}

pub struct RegisteredClient {
    pub client: OAuthClient,
    pub method: ClientAuthMethod,
    pub secret: Option<SecretString>,
}

pub struct IssuedTokens {
    pub access: SecretString,
    pub life: Duration,
    pub scopes: Scopes,
    pub refresh: Option<RefreshToken>,
}

#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error(transparent)]
    Fault(#[from] OAuthRejection),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(
        "this connection has been issued too many tokens this minute; keep one until it expires"
    )]
    Throttled(Duration),
}

/// What the user chooses from.
pub struct ConsentOptions {
    pub request: AuthorizationRequest,
    pub terms: ConnectionTerms,
    pub name: Option<ConnectionName>,
    /// The connection that this client had before.
    pub own: Option<Connection>,
    /// All that it could take over, with its own first.
    pub earlier: Vec<(Connection, AuthorizedClient)>,
}

pub enum ConsentAnswer {
    /// The password is looked at only for a zone that needs it.
    Allow {
        choice: ConsentConnectionChoice,
        password: SecretString,
    },
    Deny,
}

pub enum ConsentError {
    /// The client's request is at fault.
    Rejected(AuthorizationError),
    Admin(AdminError),
}

impl<T: Into<AdminError>> From<T> for ConsentError {
    fn from(error: T) -> Self {
        Self::Admin(error.into())
    }
}

impl From<OAuthError> for ConsentError {
    fn from(error: OAuthError) -> Self {
        match error {
            OAuthError::Fault(fault) => Self::Rejected(AuthorizationError::Shown(fault)),
            OAuthError::Unavailable(cause) => cause.into(),
            OAuthError::Throttled(_) => AdminError::Overloaded.into(),
        }
    }
}
