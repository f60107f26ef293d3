//! Every path that the server answers.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri, header::ACCEPT},
    middleware,
    response::Redirect,
    routing::{get, post},
};

use super::{
    Doors, HumanGates, bundles, capture, console, header, health, human, mcp, oauth,
    problem::Problem, receipts, site,
};

pub fn router(doors: Doors, humans: HumanGates) -> Router {
    let HumanGates { api, console: gate, sign_in, consent } = humans;
    let doors = Arc::new(doors);
    let mcp = mcp::door(doors.clone());
    Router::new()
        .route("/", mcp.clone())
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/capture", post(capture::door))
        .route("/receipts/{id}", get(receipts::door))
        .route_layer(middleware::from_fn_with_state(doors.clone(), oauth::resource::signpost))
        .merge(oauth::resource::routes())
        .merge(oauth::server::routes(doors.tokens.clone()))
        .route("/openapi.json", get(super::openapi::document))
        .route("/mcp/manifest.json", get(bundles::manifest))
        .route("/mcp/claude-skill/SKILL.md", get(bundles::claude_skill))
        .route("/mcp/openai-connector.json", get(bundles::openai_connector))
        .merge(human::routes(api, doors.settings.clone()))
        .fallback(no_such_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(site::cors())
        // Outside CORS, because no other origin may read a page.
        .merge(console::routes(console::Door {
            gate,
            sign_in,
            consent,
            settings: doors.settings.clone(),
        }))
        .layer(middleware::from_fn_with_state(doors.clone(), site::guard))
        // Outside the guard, because an orchestrator probes by whatever address it has.
        .route("/healthz", get(health::alive))
        .route("/health", get(health::identity))
        .route("/readyz", get(health::ready))
        .with_state(doors)
}

pub async fn no_such_path() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "nothing is served at this path; MCP is at /mcp")
}

/// A person who opens the server's address is looking for the console.
async fn wrong_method(method: Method, uri: Uri, headers: HeaderMap) -> Result<Redirect, Problem> {
    let wants_page = header::single(&headers, ACCEPT).is_some_and(|it| it.contains("text/html"));
    if wants_page && method == Method::GET && uri.path() == "/" {
        return Ok(Redirect::to(console::HOME));
    }
    Err(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "use a method that the Allow header lists"))
}
