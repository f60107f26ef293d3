//! Dynamic client registration (RFC 7591).

use std::sync::Arc;

use axum::{
    body::Body,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use secrecy::ExposeSecret;
use serde_json::json;

use super::errors::unreadable;
use crate::adapters::http::shared::body;
use crate::domain::oauth::{METADATA_BYTES, OAuthErrorCode};
use crate::domain::primitives::{Json, JsonLimits};
use crate::ports::inbound::{OAuthApi, OAuthError, RegisteredClient};

/// The answer says what was registered, which may be less than was asked for.
pub async fn handler(
    State(api): State<Arc<dyn OAuthApi>>,
    body: Body,
) -> Result<Response, OAuthError> {
    let metadata = (body::receive(body, METADATA_BYTES).await)
        .and_then(|bytes| Ok(Json::parse(&bytes, JsonLimits::default())?))
        .map_err(|fault| unreadable(OAuthErrorCode::InvalidClientMetadata, fault))?;
    let RegisteredClient { client, method, secret } = api.register(&metadata).await?;
    let mut answer = json!({
        "client_id": client.id,
        "client_name": client.name,
        "redirect_uris": client.redirects,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": <&str>::from(method),
    });
    if let (Some(secret), Some(members)) = (secret, answer.as_object_mut()) {
        members.insert("client_secret".into(), secret.expose_secret().into());
        members.insert("client_secret_expires_at".into(), 0.into());
    }
    Ok((StatusCode::CREATED, axum::Json(answer)).into_response())
}
