//! What the server says of itself (RFC 8414). Every address comes from `public_url`.

use std::sync::Arc;

use axum::{Extension, Json};
use serde_json::{Value, json};

use super::paths::{AUTHORIZE, REGISTER, REVOKE, TOKEN};
use crate::domain::access::Scope;
use crate::domain::oauth::{ClientAuthMethod, GRANT_TYPES, OAuthServerConfig};

pub async fn show(Extension(server_config): Extension<Arc<OAuthServerConfig>>) -> Json<Value> {
    let (issuer, methods) = (server_config.issuer(), ClientAuthMethod::ALL.map(<&str>::from));
    // Every consent gets a refresh token, but some clients expect none unless they can ask.
    let scopes = Scope::ALL.iter().map(Scope::to_string).chain(["offline_access".to_owned()]);
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}{AUTHORIZE}"),
        "token_endpoint": format!("{issuer}{TOKEN}"),
        "registration_endpoint": format!("{issuer}{REGISTER}"),
        "revocation_endpoint": format!("{issuer}{REVOKE}"),
        "scopes_supported": scopes.collect::<Vec<_>>(),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": methods,
        "revocation_endpoint_auth_methods_supported": methods,
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": server_config.policy.offers_metadata_documents,
    }))
}
