//! Values for unit tests in every layer.

use super::client::{ClientRegistration, OAuthClient};
use super::parameters::OAuthParameters;
use super::request::{AuthorizationError, AuthorizationRequest};
use super::server_config::{OAuthPolicy, OAuthServerConfig};
use super::token::{CodeOrRefreshToken, RefreshToken};
use super::token_family::TokenFamily;
use crate::domain::identity::Connection;
use crate::domain::primitives::Digest;
use crate::domain::testing::fixtures::{json, now};

pub const CALLBACK: &str = "https://app.test/back";
/// The example of RFC 7636.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const SOUND_QUERY: &str = "response_type=code&code_challenge_method=S256\
    &code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

pub fn server_config() -> OAuthServerConfig {
    let policy = OAuthPolicy { metadata_hosts: vec!["app.test".into()], ..OAuthPolicy::default() };
    OAuthServerConfig { public_url: "https://brain.test".parse().unwrap(), policy }
}

/// One that registered itself.
pub fn client(id: &str, redirect: &str) -> OAuthClient {
    let metadata =
        json(&format!(r#"{{"client_name": "My App!", "redirect_uris": ["{redirect}"]}}"#));
    let registration = ClientRegistration::Dynamic { expires_at: None };
    OAuthClient::described(id.parse().unwrap(), &metadata, registration).unwrap()
}

pub fn request(
    client: OAuthClient,
    query: &str,
) -> Result<AuthorizationRequest, AuthorizationError> {
    AuthorizationRequest::read(&OAuthParameters::decode(query.as_bytes()), client, &server_config())
}

pub fn family(connection: &Connection, code: &str) -> TokenFamily {
    let request = request(client("app", CALLBACK), SOUND_QUERY).unwrap();
    TokenFamily::found(&request, connection, Digest::of(code), now())
}

pub fn code(verifier: &str, redirect: &str) -> CodeOrRefreshToken {
    let redirect = Some(redirect.parse().unwrap());
    CodeOrRefreshToken::Code { code: Digest::default(), verifier: verifier.into(), redirect }
}

/// The one that a code is exchanged for.
pub fn refresh_token(seed: u8) -> RefreshToken {
    RefreshToken::first([seed; 16], [seed; 32])
}
