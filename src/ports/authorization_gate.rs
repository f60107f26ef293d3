//! The ways into the built-in authorization server: one for clients, and one for humans.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::{Unavailable, console::Setback};
use crate::domain::{
    authorization::{
        Charter, Fault,
        client::{AuthMethod, Client},
        consent::{Holder, Placement},
        parameters::Parameters,
        request::{Rejection, Request},
        token::{Identity, RefreshToken},
    },
    connection::Connection,
    json::Json,
    name::ConnectionName,
    scope::Scopes,
    user::Human,
    zone::Zones,
};

/// What a client may ask. Nothing here gives it more than a human has. Each secret is returned
/// once, and stored nowhere.
#[async_trait]
pub trait TokenGate: Send + Sync {
    /// `None` unless the config turns the server on.
    fn charter(&self) -> Option<Arc<Charter>>;

    async fn register(&self, metadata: &Json) -> Result<Registered, Declined>;

    /// Of any requests that bring one code or refresh token, to any replicas, at most one succeeds.
    async fn issue(
        &self,
        charter: &Charter,
        client: &Identity,
        form: &Parameters,
    ) -> Result<Tokens, Declined>;

    /// It holds from the next request. An unknown token is no error (RFC 7009).
    async fn revoke(
        &self,
        charter: &Charter,
        client: &Identity,
        token: &str,
    ) -> Result<(), Declined>;
}

/// Each step reads the authorization request from its query, so nothing is kept between them.
/// While the server is off, each is [`Setback::NotFound`].
#[async_trait]
pub trait ConsentGate: Send + Sync {
    /// Rejects what it can before anyone signs in. It fetches nothing.
    async fn screen(&self, query: &Parameters) -> Result<(), Halt>;

    /// For an owner only, as is the answer.
    async fn offer(&self, human: &Human, query: &Parameters) -> Result<Offer, Halt>;

    /// Returns where the browser takes the answer.
    async fn answer(&self, human: &Human, query: &Parameters, answer: Answer) -> Result<Url, Halt>;
}

pub struct Registered {
    pub client: Client,
    pub method: AuthMethod,
    pub secret: Option<SecretString>,
}

pub struct Tokens {
    pub access: SecretString,
    pub life: Duration,
    pub scopes: Scopes,
    pub refresh: Option<RefreshToken>,
}

#[derive(Debug, thiserror::Error)]
pub enum Declined {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(
        "this connection has been issued too many tokens this minute; keep one until it expires"
    )]
    Throttled(Duration),
}

/// What the owner chooses from.
pub struct Offer {
    pub request: Request,
    pub zones: Zones,
    pub name: Option<ConnectionName>,
    /// The connection that this client had before.
    pub own: Option<Connection>,
    /// All that it could take over, with its own first.
    pub earlier: Vec<(Connection, Holder)>,
}

pub enum Answer {
    /// The password is looked at only for a zone that needs it.
    Allow {
        placement: Placement,
        password: SecretString,
    },
    Deny,
}

pub enum Halt {
    /// The client's request is at fault.
    Rejected(Rejection),
    Setback(Setback),
}

impl<T: Into<Setback>> From<T> for Halt {
    fn from(setback: T) -> Self {
        Self::Setback(setback.into())
    }
}

impl From<Declined> for Halt {
    fn from(declined: Declined) -> Self {
        match declined {
            Declined::Fault(fault) => Self::Rejected(Rejection::Shown(fault)),
            Declined::Unavailable(cause) => cause.into(),
            Declined::Throttled(_) => Setback::Crowded.into(),
        }
    }
}
