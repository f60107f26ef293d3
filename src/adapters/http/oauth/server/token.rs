//! The token and revocation endpoints. Both take a form, and a client's credentials in it or in
//! `Authorization: Basic`.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{FromRequest, Request, State},
    http::{HeaderMap, header::AUTHORIZATION},
    response::{IntoResponse, Response},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;

use super::errors::unreadable;
use crate::adapters::http::shared::{body, header};
use crate::domain::oauth::{
    ClientCredentials, OAuthErrorCode, OAuthParameters, OAuthRejection, OAuthServerConfig,
};
use crate::ports::inbound::{IssuedTokens, OAuthApi, OAuthError};

const FORM_BYTES: usize = 16 * 1024;

pub struct TokenForm {
    client: ClientCredentials,
    parameters: OAuthParameters,
}

#[derive(serde::Serialize)]
struct TokenResponse<'a> {
    access_token: &'a str,
    token_type: &'static str,
    expires_in: u64,
    scope: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    refresh_token: Option<&'a str>,
}

pub async fn issue(
    State(api): State<Arc<dyn OAuthApi>>,
    Extension(server_config): Extension<Arc<OAuthServerConfig>>,
    TokenForm { client, parameters }: TokenForm,
) -> Result<Response, OAuthError> {
    let IssuedTokens { access, life, scopes, refresh } =
        api.issue(&server_config, &client, &parameters).await?;
    let issued = TokenResponse {
        access_token: access.expose_secret(),
        token_type: "Bearer",
        expires_in: life.as_secs(),
        scope: scopes.to_string(),
        refresh_token: refresh.as_ref().map(|token| token.0.expose_secret()),
    };
    Ok(Json(issued).into_response())
}

pub async fn revoke(
    State(api): State<Arc<dyn OAuthApi>>,
    Extension(server_config): Extension<Arc<OAuthServerConfig>>,
    TokenForm { client, parameters }: TokenForm,
) -> Result<(), OAuthError> {
    api.revoke(&server_config, &client, &parameters.required::<String>("token")?).await
}

impl<S: Sync> FromRequest<S> for TokenForm {
    type Rejection = OAuthError;

    async fn from_request(request: Request, _: &S) -> Result<Self, OAuthError> {
        let (head, body) = request.into_parts();
        let bytes = body::receive(body, FORM_BYTES).await;
        let bytes = bytes.map_err(|why| unreadable(OAuthErrorCode::InvalidRequest, why))?;
        if bytes.trim_ascii_start().starts_with(b"{") {
            return Err(OAuthErrorCode::InvalidRequest.because("send a form, not JSON").into());
        }
        let parameters = OAuthParameters::decode(&bytes).trimmed();
        let client = ClientCredentials::read(&parameters, &basic(&head.headers)?.trimmed())?;
        Ok(Self { client, parameters })
    }
}

/// Under the names that a form gives them. Another scheme is ignored, as some clients send their
/// access token with everything.
fn basic(headers: &HeaderMap) -> Result<OAuthParameters, OAuthRejection> {
    let sent = header::single(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let Some((_, encoded)) = sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic")) else {
        return Ok(OAuthParameters::decode(&[]));
    };
    let decoded = BASE64_STANDARD.decode(encoded.trim()).unwrap_or_default();
    // From the right, since not every client escapes the colon in an id that is an address.
    let pair = str::from_utf8(&decoded).ok().and_then(|text| text.rsplit_once(':'));
    let (id, secret) = pair.ok_or_else(|| {
        OAuthErrorCode::InvalidClient
            .because("`Basic` takes the id, a colon and the secret, in base64")
    })?;
    let unescaped = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let named = [("client_id", id), ("client_secret", secret)];
    Ok(named.into_iter().map(|(name, value)| (name.to_owned(), unescaped(value))).collect())
}
