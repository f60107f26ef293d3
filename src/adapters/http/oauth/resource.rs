//! Tells a client where to get a token: the metadata of RFC 9728, and challenges that point to it.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header::WWW_AUTHENTICATE},
    middleware::Next,
    response::Response,
    routing::get,
};
use serde_json::{Value, json};

use super::{origin, resource_url};
use crate::{
    adapters::http::{Doors, bearer, header, problem::Problem},
    domain::{
        oauth_server::OAuthServer,
        scope::{Scope, Scopes},
    },
};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub fn routes() -> Router<Arc<Doors>> {
    Router::new()
        .route(METADATA_PATH, get(metadata))
        .route(&format!("{METADATA_PATH}/mcp"), get(metadata))
}

async fn metadata(State(doors): State<Arc<Doors>>) -> Result<Json<Value>, Problem> {
    let settings = doors.settings.load();
    let servers = match settings.oauth.server {
        OAuthServer::Builtin => json!([origin(&settings.public_url)]),
        OAuthServer::External => json!(settings.oauth.issuers),
        OAuthServer::Off => return Err(Problem::new(StatusCode::NOT_FOUND, "OAuth is off here")),
    };
    Ok(Json(json!({
        "resource": resource_url(&settings.public_url),
        "resource_name": "Doorward",
        "authorization_servers": servers,
        "scopes_supported": Scope::ALL,
        "bearer_methods_supported": ["header"],
    })))
}

/// Completes any challenge from an agent's door. No token from OAuth opens a human's.
pub async fn signpost(State(doors): State<Arc<Doors>>, request: Request, next: Next) -> Response {
    let bore_token = bearer::token(request.headers()).is_some();
    let mut response = next.run(request).await;
    let Some(begun) = header::single(response.headers(), WWW_AUTHENTICATE) else { return response };
    let settings = doors.settings.load();
    if settings.oauth.server == OAuthServer::Off {
        return response;
    }
    let origin = origin(&settings.public_url);
    let mut challenge = format!(r#"{begun}, resource_metadata="{origin}{METADATA_PATH}/mcp""#);
    if response.status() == StatusCode::UNAUTHORIZED {
        challenge += &format!(r#", scope="{}""#, Scopes::all());
        if bore_token {
            challenge += r#", error="invalid_token""#;
        }
    }
    if let Ok(challenge) = HeaderValue::try_from(challenge) {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}
