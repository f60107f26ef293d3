//! All that descends from one consent: a code, then one refresh token after another, and their
//! access tokens. Each proof works once. A second use shows that two parties hold it, and since
//! the server cannot tell which is the thief, it ends the family.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    ErrorCode, Fault,
    client::ClientId,
    redirect::Redirect,
    request::{Challenge, Request},
    token::{Proof, RefreshToken},
};
use crate::domain::{connection::Connection, digest::Digest, id::ConnectionId, time::Time};

const CODE_LIFE: Duration = Duration::from_secs(300);

/// A connection has at most one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Family {
    /// The digest of its code, which names it.
    pub code: Digest,
    pub connection: ConnectionId,
    /// The digest by which its connection is found.
    pub credential: Digest,
    pub client: ClientId,
    /// `None` until the code is spent.
    pub refresh: Option<Refresh>,
    pub revision: u32,
    pub expires_at: Time,
    redirect: Redirect,
    challenge: Challenge,
}

/// The digests of the one refresh token that is still good.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Refresh {
    pub stem: Digest,
    token: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Renew,
    End(Ending),
}

/// Why tokens stopped working before their time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    CodeReplayed,
    RefreshTokenReused,
    RefreshTokenRevoked,
    /// This alone leaves the family standing.
    AccessTokenRevoked,
}

impl Family {
    pub fn found(request: &Request, connection: &Connection, code: Digest, now: Time) -> Self {
        Self {
            code,
            connection: connection.id,
            credential: connection.credential,
            client: request.client.id.clone(),
            refresh: None,
            revision: 0,
            expires_at: now.plus(CODE_LIFE),
            redirect: request.way_back.redirect.clone(),
            challenge: request.challenge,
        }
    }

    /// `proof` is the one by which this family was found. A code that was seen in a browser's
    /// history, without its verifier, can neither start nor end anything.
    pub fn judge(&self, proof: &Proof, now: Time) -> Result<Ruling, Fault> {
        let refused = |why: &str| Err(ErrorCode::InvalidGrant.because(why));
        match (proof, self.refresh) {
            _ if self.expires_at <= now => Err(Self::unknown()),
            (Proof::Code { verifier, .. }, _) if !self.challenge.is_met_by(verifier) => {
                refused("`code_verifier` does not fit the challenge")
            }
            (Proof::Code { redirect: Some(named), .. }, _) if *named != self.redirect => {
                refused("`redirect_uri` is not the one that the code was sent to")
            }
            (Proof::Code { .. }, None) => Ok(Ruling::Renew),
            (Proof::Code { .. }, Some(_)) => Ok(Ruling::End(Ending::CodeReplayed)),
            (Proof::Refresh(sent), Some(Refresh { token, .. }))
                if token.equals_in_constant_time(&sent.digest()) =>
            {
                Ok(Ruling::Renew)
            }
            (Proof::Refresh(_), _) => Ok(Ruling::End(Ending::RefreshTokenReused)),
        }
    }

    pub fn renewed(self, token: &RefreshToken, expires_at: Time) -> Self {
        let refresh = Some(Refresh { stem: token.stem_digest(), token: token.digest() });
        Self { refresh, revision: self.revision + 1, expires_at, ..self }
    }

    pub fn unknown() -> Fault {
        ErrorCode::InvalidGrant.because("this grant is unknown, expired or revoked; sign in again")
    }

    pub fn spent() -> Fault {
        ErrorCode::InvalidGrant
            .because("this grant was used before, so all its tokens have ended; sign in again")
    }
}
