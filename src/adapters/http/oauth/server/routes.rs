use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, header::CACHE_CONTROL},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};

use super::paths::{REGISTER, REVOKE, TOKEN};
use super::{metadata, register, token};
use crate::adapters::http::shared::no_such_path;
use crate::ports::inbound::OAuthApi;

pub fn routes<S>(api: Arc<dyn OAuthApi>) -> Router<S> {
    Router::new()
        .route("/.well-known/oauth-authorization-server", get(metadata::show))
        .route(TOKEN, post(token::issue))
        .route(REVOKE, post(token::revoke))
        .route(REGISTER, post(register::handler))
        .route_layer(middleware::from_fn_with_state(api.clone(), while_on))
        .with_state(api)
}

/// Hands each route the server's config, or acts as if there were no route.
async fn while_on(
    State(api): State<Arc<dyn OAuthApi>>,
    mut request: Request,
    next: Next,
) -> Response {
    let Some(server_config) = api.server_config() else {
        return no_such_path().await.into_response();
    };
    request.extensions_mut().insert(server_config);
    let mut response = next.run(request).await;
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
