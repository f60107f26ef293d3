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

use super::{Gate, refusal::unreadable};
use crate::{
    adapters::http::{body, header},
    domain::authorization::{Charter, ErrorCode, Fault, parameters::Parameters, token::Identity},
    ports::authorization_gate::{Declined, Tokens},
};

const FORM_BYTES: usize = 16 * 1024;

pub struct Form {
    client: Identity,
    parameters: Parameters,
}

#[derive(serde::Serialize)]
struct Issued<'a> {
    access_token: &'a str,
    token_type: &'static str,
    expires_in: u64,
    scope: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    refresh_token: Option<&'a str>,
}

pub async fn issue(
    State(gate): State<Gate>,
    Extension(charter): Extension<Arc<Charter>>,
    Form { client, parameters }: Form,
) -> Result<Response, Declined> {
    let Tokens { access, life, scopes, refresh } =
        gate.issue(&charter, &client, &parameters).await?;
    let issued = Issued {
        access_token: access.expose_secret(),
        token_type: "Bearer",
        expires_in: life.as_secs(),
        scope: scopes.to_string(),
        refresh_token: refresh.as_ref().map(|token| token.0.expose_secret()),
    };
    Ok(Json(issued).into_response())
}

pub async fn revoke(
    State(gate): State<Gate>,
    Extension(charter): Extension<Arc<Charter>>,
    Form { client, parameters }: Form,
) -> Result<(), Declined> {
    gate.revoke(&charter, &client, &parameters.required::<String>("token")?).await
}

impl<S: Sync> FromRequest<S> for Form {
    type Rejection = Declined;

    async fn from_request(request: Request, _: &S) -> Result<Self, Declined> {
        let (head, body) = request.into_parts();
        let bytes = body::receive(body, FORM_BYTES).await;
        let bytes = bytes.map_err(|why| unreadable(ErrorCode::InvalidRequest, why))?;
        if bytes.trim_ascii_start().starts_with(b"{") {
            return Err(ErrorCode::InvalidRequest.because("send a form, not JSON").into());
        }
        let parameters = Parameters::decode(&bytes).trimmed();
        let client = Identity::read(&parameters, &basic(&head.headers)?.trimmed())?;
        Ok(Self { client, parameters })
    }
}

/// Under the names that a form gives them. Another scheme is ignored, as some clients send their
/// access token with everything.
fn basic(headers: &HeaderMap) -> Result<Parameters, Fault> {
    let sent = header::single(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let Some((_, encoded)) = sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic")) else {
        return Ok(Parameters::decode(&[]));
    };
    let decoded = BASE64_STANDARD.decode(encoded.trim()).unwrap_or_default();
    // From the right, since not every client escapes the colon in an id that is an address.
    let pair = str::from_utf8(&decoded).ok().and_then(|text| text.rsplit_once(':'));
    let (id, secret) = pair.ok_or_else(|| {
        ErrorCode::InvalidClient.because("`Basic` takes the id, a colon and the secret, in base64")
    })?;
    let unescaped = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let named = [("client_id", id), ("client_secret", secret)];
    Ok(named.into_iter().map(|(name, value)| (name.to_owned(), unescaped(value))).collect())
}
