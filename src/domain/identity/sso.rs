//! What an identity provider's word is worth: who gets which roles, and for how long.

use std::time::Duration;

use serde::Serialize;

use super::person::Person;
use super::role::{Role, Roles};
use super::user::{SsoAccount, User};
use crate::domain::access::Groups;
use crate::domain::identity::jwt::{JwtClaims, JwtRejection};
use crate::domain::primitives::{Base64Url, Digest, TenantName, Time};

/// How long someone has to sign in at the provider.
pub const SSO_ATTEMPT_LIFE: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, Clone, Serialize)]
pub struct SsoPolicy {
    pub issuer: String,
    pub groups_claim: String,
    pub roles: Vec<(Role, Groups)>,
    /// How often the provider is asked whether it still vouches for each user.
    pub recheck: Duration,
    /// How long a user lasts when the provider cannot be asked.
    pub max_unconfirmed: Duration,
}

/// What the provider has just said of someone.
#[derive(Debug, Clone)]
pub struct SsoIdentity {
    pub person: Person,
    pub groups: Groups,
    pub authenticated_at: Option<Time>,
}

/// One visit to the provider. Only the browser keeps it, so a stranger's attempts store nothing.
#[derive(Clone)]
pub struct SsoAttempt {
    pub tenant: TenantName,
    pub secret: Digest,
}

impl SsoPolicy {
    /// `None` for someone who is in none of the groups that have a role.
    pub fn roles_of(&self, groups: &Groups) -> Option<Roles> {
        let given = self.roles.iter().filter(|(_, wanted)| wanted.overlaps(groups));
        Roles::of(&Vec::from_iter(given.map(|(role, _)| *role)))
    }

    /// The user as the provider now describes them.
    pub fn follow(&self, user: User, groups: Groups) -> User {
        match self.roles_of(&groups) {
            Some(roles) => User { roles, groups, ..user }.suspended(false),
            None => User { groups, ..user }.suspended(true),
        }
    }
}

impl User {
    pub fn suspended(self, is_suspended: bool) -> Self {
        Self { sso: self.sso.map(|account| SsoAccount { is_suspended, ..account }), ..self }
    }
}

impl SsoAttempt {
    pub fn state(&self) -> String {
        self.derived("state")
    }

    pub fn nonce(&self) -> String {
        self.derived("nonce")
    }

    pub fn verifier(&self) -> String {
        self.derived("verifier")
    }

    pub fn challenge(&self) -> String {
        Base64Url(Digest::of(self.verifier()).0.into()).to_string()
    }

    fn derived(&self, purpose: &str) -> String {
        Digest::salted(&self.secret.0, format!("{purpose} {}", self.tenant).as_bytes()).to_string()
    }
}

impl JwtClaims {
    /// OpenID Connect Core, section 3.1.3.7. One that came with a refresh has no nonce to compare.
    pub fn require_id_token(
        &self,
        client: &str,
        nonce: Option<&str>,
        now: Time,
    ) -> Result<(), JwtRejection> {
        if !self.audiences.iter().any(|audience| audience == client)
            || self.identity.client != client
        {
            Err(JwtRejection("it is for another client"))
        } else if self.expires_at <= now {
            Err(JwtRejection("it has expired"))
        } else if nonce.is_some_and(|nonce| !self.has("nonce", nonce)) {
            Err(JwtRejection("it is from another sign-in"))
        } else {
            Ok(())
        }
    }
}
