//! The health routes, and the client that asks them.

use std::{sync::Arc, time::Duration};

use axum::{Json, extract::State, http::StatusCode};
use serde_json::{Value, json};
use url::Url;

use crate::adapters::http::shared::{AgentRoutesState, Problem, ProblemBody, SERVER_NAME};
use crate::ports::Unavailable;

const PROBE_WAIT: Duration = Duration::from_secs(5);
const NOT_READY: &str = "the server is running, but cannot record calls: check its database";

/// Ask whether the process runs
#[utoipa::path(get, path = "/healthz", tag = "health", responses((status = 200, description = "It does", body = String)))]
pub async fn alive() -> &'static str {
    "ok"
}

/// Ask which server this is
#[utoipa::path(get, path = "/health", tag = "health", responses((status = 200, description = "Its name", body = Object)))]
pub async fn identity() -> Json<Value> {
    Json(json!({ "ok": true, "server": SERVER_NAME }))
}

/// Ask whether calls can be recorded
#[utoipa::path(
    get,
    path = "/readyz",
    tag = "health",
    responses(
        (status = 200, description = "They can", body = String),
        (status = 503, description = "The database cannot be reached", body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn ready(State(state): State<Arc<AgentRoutesState>>) -> Result<&'static str, Problem> {
    if state.agents.is_ready().await { Ok("ok") } else { Err(Problem::unavailable(NOT_READY)) }
}

/// Asks the server at `base` whether it is ready.
pub async fn probe(base: &Url) -> Result<(), Unavailable> {
    let url = base.join("/readyz").map_err(Unavailable::new)?;
    let status = status_of(&url).await.map_err(|fault| {
        Unavailable(format!("no answer from {url}: {}; is the server running?", fault.root_cause()))
    })?;
    match status {
        StatusCode::OK => Ok(()),
        StatusCode::SERVICE_UNAVAILABLE => Err(Unavailable::new(NOT_READY)),
        _ => Err(Unavailable(format!("{url} answered {status}; is another program on that port?"))),
    }
}

async fn status_of(url: &Url) -> anyhow::Result<StatusCode> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(PROBE_WAIT)
        .build()?;
    Ok(client.get(url.clone()).send().await?.status())
}
