//! Short-lived tokens. Many may open one connection, each on terms of its own.

use std::sync::Arc;

use super::jwt::JwtClaims;
use crate::domain::access::{Groups, Scopes};
use crate::domain::primitives::{Digest, Time, ZoneName};

/// What a token proved, whatever the config. It travels with the caller, which keeps no secret.
#[derive(Debug, Clone)]
pub enum VerifiedToken {
    Jwt(Arc<JwtClaims>),
    /// The digest of one of our own, which is good only while it is stored.
    AccessToken(Digest),
}

/// What a [`VerifiedToken`] is worth now. It is worked out again whenever its caller is.
#[derive(Debug)]
pub struct TokenPermissions {
    pub proof: VerifiedToken,
    /// That of the connection that it opens.
    pub credential: Digest,
    /// `None` leaves the connection's own.
    pub zone: Option<ZoneName>,
    /// `None` leaves those of the connection's owner.
    pub groups: Option<Groups>,
    pub scopes: Scopes,
    pub expires_at: Time,
}
