//! All that descends from one consent: a code, then one refresh token after another, and their
//! access tokens. Each proof works once. A second use shows that two parties hold it, and since
//! the server cannot tell which is the thief, it ends the family. Only a refresh token that was
//! replaced a moment ago is excused, as a client that makes calls side by side refreshes for each.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::{OAuthErrorCode, OAuthRejection};
use super::redirect_uri::RedirectUri;
use super::request::{AuthorizationRequest, PkceChallenge};
use super::server_config::OAuthPolicy;
use super::token::{CodeOrRefreshToken, RefreshToken};
use crate::domain::identity::Connection;
use crate::domain::primitives::{ClientId, ConnectionId, Digest, Time};

const CODE_LIFE: Duration = Duration::from_secs(300);
const MAX_REPLACED: usize = 32;

/// A connection has at most one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenFamily {
    /// The digest of its code, which names it.
    pub code: Digest,
    pub connection: ConnectionId,
    /// The digest by which its connection is found.
    pub credential: Digest,
    pub client: ClientId,
    /// `None` until the code is spent.
    pub refresh: Option<RefreshDigests>,
    pub revision: u32,
    pub expires_at: Time,
    redirect: RedirectUri,
    challenge: PkceChallenge,
    /// The digests of the last refresh tokens before the current one, newest first, each with the
    /// end of its grace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<(Digest, Time)>,
}

/// The digests of the one refresh token that is still good.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RefreshDigests {
    pub stem: Digest,
    token: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenRedeemOutcome {
    Renew,
    /// The token was replaced this many times over, within its grace. The current one is given again.
    Repeat(usize),
    End(RevocationCause),
}

/// Why tokens stopped working before their time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RevocationCause {
    CodeReplayed,
    RefreshTokenReused,
    RefreshTokenRevoked,
    /// Its user went back, and denied the request that they had allowed.
    ConsentWithdrawn,
    /// This alone leaves the family standing.
    AccessTokenRevoked,
}

impl TokenFamily {
    pub fn found(
        request: &AuthorizationRequest,
        connection: &Connection,
        code: Digest,
        now: Time,
    ) -> Self {
        Self {
            code,
            connection: connection.id,
            credential: connection.credential,
            client: request.client.id.clone(),
            refresh: None,
            revision: 0,
            expires_at: now.plus(CODE_LIFE),
            redirect: request.redirect_target.redirect.clone(),
            challenge: request.challenge,
            replaced: Vec::new(),
        }
    }

    /// `proof` is the one by which this family was found. A code that was seen in a browser's
    /// history, without its verifier, can neither start nor end anything.
    pub fn judge(
        &self,
        proof: &CodeOrRefreshToken,
        now: Time,
    ) -> Result<TokenRedeemOutcome, OAuthRejection> {
        let refused = |why: &str| Err(OAuthErrorCode::InvalidGrant.because(why));
        match (proof, self.refresh) {
            _ if self.expires_at <= now => Err(Self::unknown()),
            (CodeOrRefreshToken::Code { verifier, .. }, _)
                if !self.challenge.is_met_by(verifier) =>
            {
                refused("`code_verifier` does not fit the challenge")
            }
            (CodeOrRefreshToken::Code { redirect: Some(named), .. }, _)
                if *named != self.redirect =>
            {
                refused("`redirect_uri` is not the one that the code was sent to")
            }
            (CodeOrRefreshToken::Code { .. }, None) => Ok(TokenRedeemOutcome::Renew),
            (CodeOrRefreshToken::Code { .. }, Some(_)) => {
                Ok(TokenRedeemOutcome::End(RevocationCause::CodeReplayed))
            }
            (CodeOrRefreshToken::Refresh(sent), Some(RefreshDigests { token, .. }))
                if token.equals_in_constant_time(&sent.digest()) =>
            {
                Ok(TokenRedeemOutcome::Renew)
            }
            (CodeOrRefreshToken::Refresh(sent), _) => {
                let is_excused = |(token, until): &(Digest, Time)| {
                    now < *until && token.equals_in_constant_time(&sent.digest())
                };
                let place = self.replaced.iter().position(is_excused);
                Ok(place
                    .map_or(TokenRedeemOutcome::End(RevocationCause::RefreshTokenReused), |at| {
                        TokenRedeemOutcome::Repeat(at + 1)
                    }))
            }
        }
    }

    pub fn renewed(mut self, token: &RefreshToken, policy: &OAuthPolicy, now: Time) -> Self {
        let refresh = RefreshDigests { stem: token.stem_digest(), token: token.digest() };
        if let Some(old) = self.refresh.replace(refresh).filter(|old| *old != refresh) {
            self.replaced.insert(0, (old.token, now.plus(policy.refresh_grace)));
            let excused = self.replaced.iter().take_while(|(_, until)| now < *until).count();
            self.replaced.truncate(excused.min(MAX_REPLACED));
        }
        Self { revision: self.revision + 1, expires_at: now.plus(policy.refresh_life), ..self }
    }

    /// Whether it came of a consent to this very request.
    pub fn answers(&self, request: &AuthorizationRequest) -> bool {
        self.client == request.client.id && self.challenge == request.challenge
    }

    pub fn redirect(&self) -> &RedirectUri {
        &self.redirect
    }

    pub fn unknown() -> OAuthRejection {
        OAuthErrorCode::InvalidGrant
            .because("this grant is unknown, expired or revoked; sign in again")
    }

    pub fn spent() -> OAuthRejection {
        OAuthErrorCode::InvalidGrant
            .because("this grant was used before, so all its tokens have ended; sign in again")
    }
}
