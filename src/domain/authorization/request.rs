//! An authorization request, and the answers that go back through the browser.

use std::{ops::RangeInclusive, str::FromStr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    Charter, ErrorCode, Fault,
    client::{Client, Registration},
    parameters::Parameters,
    redirect::Redirect,
};
use crate::domain::{Invalid, digest::Digest, scope::Scopes};

const VERIFIER_BYTES: RangeInclusive<usize> = 43..=128;

/// A request that lacks only a human's answer.
#[derive(Debug, Clone)]
pub struct Request {
    pub client: Client,
    pub scopes: Scopes,
    pub challenge: Challenge,
    pub way_back: WayBack,
}

#[derive(Debug, Clone)]
pub struct WayBack {
    pub redirect: Redirect,
    state: Option<String>,
    issuer: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Rejection {
    /// Told to the human, since the browser must not be sent on.
    Shown(Fault),
    /// Told to the client, at this address.
    Returned(Url),
}

/// The SHA-256 of a secret that only the client has (PKCE, RFC 7636).
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Challenge(Digest);

impl Request {
    pub fn read(
        parameters: &Parameters,
        client: Client,
        charter: &Charter,
    ) -> Result<Self, Rejection> {
        let way_back = WayBack::read(parameters, &client, charter).map_err(Rejection::Shown)?;
        // Anyone can register any site, so sending errors there would make an open redirect of us.
        let is_strangers = matches!(client.registration, Registration::Dynamic { .. })
            && !way_back.redirect.is_loopback();
        match read_terms(parameters, charter) {
            Ok((scopes, challenge)) => Ok(Self { client, scopes, challenge, way_back }),
            Err(fault) if is_strangers => Err(Rejection::Shown(fault)),
            Err(fault) => Err(Rejection::Returned(way_back.refusing(&fault))),
        }
    }
}

fn read_terms(parameters: &Parameters, charter: &Charter) -> Result<(Scopes, Challenge), Fault> {
    if parameters.required::<String>("response_type")? != "code" {
        return Err(ErrorCode::UnsupportedResponseType.because("`response_type` must be `code`"));
    }
    if parameters.optional::<String>("code_challenge_method")?.as_deref() != Some("S256") {
        return Err(ErrorCode::InvalidRequest
            .because("PKCE is required, and `code_challenge_method` must be `S256`"));
    }
    charter.check_resources(parameters)?;
    Ok((parameters.scopes()?.unwrap_or_else(Scopes::all), parameters.required("code_challenge")?))
}

impl WayBack {
    fn read(parameters: &Parameters, client: &Client, charter: &Charter) -> Result<Self, Fault> {
        let redirect = match (parameters.optional("redirect_uri")?, client.redirects.as_slice()) {
            (Some(asked), known) if known.iter().any(|known| known.admits(&asked)) => asked,
            (None, [only]) => only.clone(),
            _ => {
                return Err(ErrorCode::InvalidRequest
                    .because("`redirect_uri` is not one that this client registered"));
            }
        };
        Ok(Self { redirect, state: parameters.optional("state")?, issuer: charter.issuer() })
    }

    pub fn granting(&self, code: &SecretString) -> Url {
        self.carrying(&[("code", code.expose_secret())])
    }

    pub fn refusing(&self, fault: &Fault) -> Url {
        self.carrying(&[("error", fault.code.into()), ("error_description", &fault.why)])
    }

    /// `iss` lets a client of several servers tell which one answered (RFC 9207).
    fn carrying(&self, answer: &[(&str, &str)]) -> Url {
        let state = self.state.as_deref().map(|state| ("state", state));
        let issuer = ("iss", self.issuer.as_str());
        self.redirect.with(answer.iter().copied().chain(state).chain([issuer]))
    }
}

impl Challenge {
    pub fn is_met_by(&self, verifier: &SecretString) -> bool {
        let verifier = verifier.expose_secret();
        VERIFIER_BYTES.contains(&verifier.len())
            && self.0.equals_in_constant_time(&Digest::of(verifier))
    }
}

impl FromStr for Challenge {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
        let digest = bytes.and_then(|bytes| bytes.try_into().ok()).map(Digest);
        digest.map(Self).ok_or_else(|| Invalid::new("write a SHA-256 hash in base64url"))
    }
}
