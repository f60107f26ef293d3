//! Every path that the server answers.

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    middleware,
    routing::{get, post},
};

use super::{Doors, capture, health, human, mcp, problem::Problem, receipts, site};
use crate::ports::human_gate::HumanGate;

pub fn router(doors: Doors, humans: Arc<dyn HumanGate>) -> Router {
    let doors = Arc::new(doors);
    let mcp = mcp::door(doors.clone());
    Router::new()
        .route("/", mcp.clone())
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/capture", post(capture::door))
        .route("/receipts/{id}", get(receipts::door))
        .merge(human::routes(humans, doors.settings.clone()))
        .fallback(no_such_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(site::cors())
        .layer(middleware::from_fn_with_state(doors.clone(), site::guard))
        // Outside the guard, because an orchestrator probes by whatever address it has.
        .route("/healthz", get(health::alive))
        .route("/health", get(health::identity))
        .route("/readyz", get(health::ready))
        .with_state(doors)
}

async fn no_such_path() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "nothing is served at this path; MCP is at /mcp")
}

async fn wrong_method() -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "use a method that the Allow header lists")
}
