//! The built-in authorization server's routes for clients. Those for the browser are the console's.

mod metadata;
mod refusal;
mod register;
mod token;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, header::CACHE_CONTROL},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};

use crate::{adapters::http::routes::no_such_path, ports::authorization_gate::TokenGate};

pub const AUTHORIZE: &str = "/oauth/authorize";
const TOKEN: &str = "/oauth/token";
const REGISTER: &str = "/oauth/register";
const REVOKE: &str = "/oauth/revoke";

type Gate = Arc<dyn TokenGate>;

pub fn routes<S>(gate: Gate) -> Router<S> {
    Router::new()
        .route("/.well-known/oauth-authorization-server", get(metadata::show))
        .route(TOKEN, post(token::issue))
        .route(REVOKE, post(token::revoke))
        .route(REGISTER, post(register::door))
        .route_layer(middleware::from_fn_with_state(gate.clone(), while_on))
        .with_state(gate)
}

/// Hands each route the charter, or acts as if there were no route.
async fn while_on(State(gate): State<Gate>, mut request: Request, next: Next) -> Response {
    let Some(charter) = gate.charter() else { return no_such_path().await.into_response() };
    request.extensions_mut().insert(charter);
    let mut response = next.run(request).await;
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
