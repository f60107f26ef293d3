//! Tells a client where to get a token: the metadata of RFC 9728, and challenges that point to it.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{
        HeaderMap, HeaderValue, StatusCode,
        header::{HOST, WWW_AUTHENTICATE},
    },
    middleware::Next,
    response::Response,
    routing::get,
};
use serde_json::{Value, json};
use url::{Position, Url};

use crate::adapters::http::shared::{
    AgentRoutesState, Problem, bearer, header, origin, resource_url,
};
use crate::domain::access::{Scope, Scopes};
use crate::domain::oauth::OAuthMode;
use crate::domain::primitives::is_same_server;

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub fn routes() -> Router<Arc<AgentRoutesState>> {
    Router::new()
        .route(METADATA_PATH, get(metadata))
        .route(&format!("{METADATA_PATH}/mcp"), get(metadata))
}

async fn metadata(
    State(state): State<Arc<AgentRoutesState>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Problem> {
    let settings = state.settings.load();
    let servers = match settings.oauth.server {
        OAuthMode::Builtin => json!([origin(&settings.public_url)]),
        OAuthMode::External => json!(settings.oauth.issuers),
        OAuthMode::Off => return Err(Problem::new(StatusCode::NOT_FOUND, "OAuth is off here")),
    };
    Ok(Json(json!({
        "resource": resource_url(&as_typed(&settings.public_url, header::single(&headers, HOST))),
        "resource_name": "Doorward",
        "authorization_servers": servers,
        "scopes_supported": settings.oauth.scopes.as_ref().map_or(json!(Scope::ALL), |it| json!(it)),
        "bearer_methods_supported": ["header"],
    })))
}

/// Completes any challenge from an agent's door. No token from OAuth opens a human's.
pub async fn add_resource_metadata(
    State(state): State<Arc<AgentRoutesState>>,
    request: Request,
    next: Next,
) -> Response {
    let bore_token = bearer::token(request.headers()).is_some();
    let host = header::single(request.headers(), HOST).map(str::to_owned);
    let mut response = next.run(request).await;
    let Some(begun) = header::single(response.headers(), WWW_AUTHENTICATE) else { return response };
    let settings = state.settings.load();
    if settings.oauth.server == OAuthMode::Off {
        return response;
    }
    let url = as_typed(&settings.public_url, host.as_deref());
    let (own, outside) =
        (Scopes::all().to_string(), settings.oauth.scopes.as_ref().map(|it| it.join(" ")));
    // A client asks its issuer for just the scope that a challenge names.
    let begun = match (&outside, begun.split_once(r#", scope=""#)) {
        (Some(_), Some((without_scope, _))) => without_scope,
        _ => begun,
    };
    let mut challenge =
        format!(r#"{begun}, resource_metadata="{}{METADATA_PATH}/mcp""#, origin(&url));
    let is_unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    if let Some(scopes) = outside.or(is_unauthorized.then_some(own)).filter(|it| !it.is_empty()) {
        challenge += &format!(r#", scope="{scopes}""#);
    }
    if is_unauthorized && bore_token {
        challenge += r#", error="invalid_token""#;
    }
    if let Ok(challenge) = HeaderValue::try_from(challenge) {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

/// A client refuses a `resource` that is not the address which its user typed.
fn as_typed(public_url: &Url, host: Option<&str>) -> Url {
    let typed = host.and_then(|host| Url::parse(&format!("{}://{host}", public_url.scheme())).ok());
    let is_ours =
        |typed: &Url| is_same_server(public_url, typed) && &typed[Position::BeforePath..] == "/";
    typed.filter(is_ours).unwrap_or_else(|| public_url.clone())
}
