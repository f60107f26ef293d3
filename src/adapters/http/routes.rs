//! Every path that the server answers.

use std::io;
use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::api::{approvals, capture, client_setup, health, receipts};
use super::oauth::resource_metadata;
use super::shared::{AgentRoutesState, HumanApis, host_guard, no_such_path, wrong_method};
use super::{admin, console, mcp, oauth};
use crate::adapters::support::serve_routes;

pub fn router(state: AgentRoutesState, humans: HumanApis) -> Router {
    let HumanApis { api, console, directory, sign_in, consent } = humans;
    let state = Arc::new(state);
    let mcp = mcp::handler(state.clone());
    Router::new()
        .route("/", mcp.clone())
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/capture", post(capture::handler))
        .route("/receipts/{id}", get(receipts::handler))
        .route_layer(middleware::from_fn_with_state(
            state.clone(),
            resource_metadata::add_resource_metadata,
        ))
        .merge(resource_metadata::routes())
        .merge(oauth::server::routes(state.tokens.clone()))
        .route("/openapi.json", get(super::api::document))
        .route("/mcp/manifest.json", get(client_setup::manifest))
        .route("/mcp/claude-skill/SKILL.md", get(client_setup::claude_skill))
        .route("/mcp/openai-connector.json", get(client_setup::openai_connector))
        .merge(approvals::routes(api, state.settings.clone()))
        .merge(admin::routes(admin::AdminRoutesState {
            api: console.clone(),
            directory: directory.clone(),
            settings: state.settings.clone(),
        }))
        .fallback(no_such_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(host_guard::cors())
        // Outside CORS, because no other origin may read a page.
        .merge(console::routes(console::ConsoleState {
            api: console,
            directory,
            sign_in,
            consent,
            settings: state.settings.clone(),
        }))
        .layer(middleware::from_fn_with_state(state.clone(), host_guard::guard))
        // Outside the guard, because an orchestrator probes by whatever address it has.
        .route("/healthz", get(health::alive))
        .route("/health", get(health::identity))
        .route("/readyz", get(health::ready))
        .with_state(state)
}

/// Serves until `shutdown`, then waits a bounded time for the requests in flight to be answered.
pub async fn serve(
    listener: TcpListener,
    state: AgentRoutesState,
    humans: HumanApis,
    shutdown: CancellationToken,
) -> io::Result<()> {
    serve_routes(listener, router(state, humans), shutdown).await
}
