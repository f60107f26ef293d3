//! An authorization request, and the answers that go back through the browser.

use std::{ops::RangeInclusive, str::FromStr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::client::{ClientRegistration, OAuthClient};
use super::error::{OAuthErrorCode, OAuthRejection};
use super::parameters::OAuthParameters;
use super::redirect_uri::RedirectUri;
use super::server_config::OAuthServerConfig;
use crate::domain::access::Scopes;
use crate::domain::primitives::{Digest, Invalid};

const VERIFIER_BYTES: RangeInclusive<usize> = 43..=128;

/// A request that lacks only a human's answer.
#[derive(Debug, Clone)]
pub struct AuthorizationRequest {
    pub client: OAuthClient,
    pub scopes: Scopes,
    pub challenge: PkceChallenge,
    pub redirect_target: RedirectTarget,
}

#[derive(Debug, Clone)]
pub struct RedirectTarget {
    pub redirect: RedirectUri,
    state: Option<String>,
    issuer: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum AuthorizationError {
    /// Told to the human, since the browser must not be sent on.
    Shown(OAuthRejection),
    /// Told to the client, at this address.
    Returned(Url),
}

/// The SHA-256 of a secret that only the client has (PKCE, RFC 7636).
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PkceChallenge(Digest);

impl AuthorizationRequest {
    pub fn read(
        parameters: &OAuthParameters,
        client: OAuthClient,
        server_config: &OAuthServerConfig,
    ) -> Result<Self, AuthorizationError> {
        let redirect_target = RedirectTarget::read(parameters, &client, server_config)
            .map_err(AuthorizationError::Shown)?;
        // Anyone can register any site, so sending errors there would make an open redirect of us.
        let is_strangers = matches!(client.registration, ClientRegistration::Dynamic { .. })
            && !redirect_target.redirect.is_loopback();
        match read_scopes_and_challenge(parameters, server_config) {
            Ok((scopes, challenge)) => Ok(Self { client, scopes, challenge, redirect_target }),
            Err(fault) if is_strangers => Err(AuthorizationError::Shown(fault)),
            Err(fault) => Err(AuthorizationError::Returned(redirect_target.refusing(&fault))),
        }
    }
}

fn read_scopes_and_challenge(
    parameters: &OAuthParameters,
    server_config: &OAuthServerConfig,
) -> Result<(Scopes, PkceChallenge), OAuthRejection> {
    if parameters.required::<String>("response_type")? != "code" {
        return Err(
            OAuthErrorCode::UnsupportedResponseType.because("`response_type` must be `code`")
        );
    }
    if parameters.optional::<String>("code_challenge_method")?.as_deref() != Some("S256") {
        return Err(OAuthErrorCode::InvalidRequest
            .because("PKCE is required, and `code_challenge_method` must be `S256`"));
    }
    server_config.check_resources(parameters)?;
    Ok((parameters.scopes()?.unwrap_or_else(Scopes::all), parameters.required("code_challenge")?))
}

impl RedirectTarget {
    fn read(
        parameters: &OAuthParameters,
        client: &OAuthClient,
        server_config: &OAuthServerConfig,
    ) -> Result<Self, OAuthRejection> {
        let redirect = match (parameters.optional("redirect_uri")?, client.redirects.as_slice()) {
            (Some(asked), known) if known.iter().any(|known| known.admits(&asked)) => asked,
            (None, [only]) => only.clone(),
            _ => {
                return Err(OAuthErrorCode::InvalidRequest
                    .because("`redirect_uri` is not one that this client registered"));
            }
        };
        Ok(Self { redirect, state: parameters.optional("state")?, issuer: server_config.issuer() })
    }

    pub fn granting(&self, code: &SecretString) -> Url {
        self.carrying(&[("code", code.expose_secret())])
    }

    pub fn refusing(&self, fault: &OAuthRejection) -> Url {
        self.carrying(&[("error", fault.code.into()), ("error_description", &fault.why)])
    }

    /// `iss` lets a client of several servers tell which one answered (RFC 9207).
    fn carrying(&self, answer: &[(&str, &str)]) -> Url {
        let state = self.state.as_deref().map(|state| ("state", state));
        let issuer = ("iss", self.issuer.as_str());
        self.redirect.with(answer.iter().copied().chain(state).chain([issuer]))
    }
}

impl PkceChallenge {
    pub fn is_met_by(&self, verifier: &SecretString) -> bool {
        let verifier = verifier.expose_secret();
        VERIFIER_BYTES.contains(&verifier.len())
            && self.0.equals_in_constant_time(&Digest::of(verifier))
    }
}

impl FromStr for PkceChallenge {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
        let digest = bytes.and_then(|bytes| bytes.try_into().ok()).map(Digest);
        digest.map(Self).ok_or_else(|| Invalid::new("write a SHA-256 hash in base64url"))
    }
}
