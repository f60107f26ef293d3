//! Short-lived tokens. Many may open one connection, each on terms of its own.

use std::sync::Arc;

use super::{digest::Digest, jwt::claims::Claims, name::ZoneName, scope::Scopes, time::Time};

/// What a token proved, whatever the config. It travels with the caller, which keeps no secret.
#[derive(Debug, Clone)]
pub enum Proof {
    Jwt(Arc<Claims>),
    /// The digest of one of our own, which is good only while it is stored.
    AccessToken(Digest),
}

/// What a [`Proof`] is worth now. It is worked out again whenever its caller is.
#[derive(Debug)]
pub struct Pass {
    pub proof: Proof,
    /// That of the connection that it opens.
    pub credential: Digest,
    /// `None` leaves the connection's own.
    pub zone: Option<ZoneName>,
    pub scopes: Scopes,
    pub expires_at: Time,
}
