//! `GET /receipts/{id}`: the proof of a call, for the connection that made it.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, StatusCode, header::CACHE_CONTROL},
    response::{IntoResponse, Response},
};

use super::{
    Doors,
    bearer::{self, Unauthenticated},
    capacity::count_crowded,
    problem::{Document, Problem},
};
use crate::{
    domain::{id::CallId, ledger::receipt::Receipt},
    ports::agent_gate::Denied,
};

/// Get the proof of a call that this connection made
#[utoipa::path(
    get,
    path = "/receipts/{id}",
    operation_id = "getReceipt",
    tag = "agents",
    security(("agent" = [])),
    params(("id" = String, Path, description = "The `receipt` of a result")),
    responses(
        (status = 200, description = "The call's entries, each with its proof", body = Receipt),
        (status = 401, description = "No live credential"),
        (status = "default", description = "404 if this connection made no such call", body = Document, content_type = "application/problem+json"),
    )
)]
pub async fn door(
    State(doors): State<Arc<Doors>>,
    id: Result<Path<CallId>, PathRejection>,
    headers: HeaderMap,
) -> Response {
    match find(&doors, &headers, id.ok().map(|Path(id)| id)).await {
        Ok(Some(receipt)) => ([(CACHE_CONTROL, "no-store")], Json(receipt)).into_response(),
        Ok(None) => {
            let detail = "this connection made no call with that id";
            Problem::new(StatusCode::NOT_FOUND, detail).into_response()
        }
        Err(Denied::Unauthenticated) => Unauthenticated.into_response(),
        Err(Denied::InsufficientScope(needed)) => {
            let detail = format!("this needs the scope {needed}");
            bearer::demand_scope(needed, Problem::new(StatusCode::FORBIDDEN, detail))
        }
        Err(Denied::Crowded) => {
            count_crowded();
            Problem::crowded().into_response()
        }
        Err(_) => Problem::unavailable("no receipt can be made now").into_response(),
    }
}

async fn find(
    doors: &Doors,
    headers: &HeaderMap,
    id: Option<CallId>,
) -> Result<Option<Receipt>, Denied> {
    let token = bearer::token(headers).ok_or(Denied::Unauthenticated)?;
    let caller = doors.agents.authenticate(token).await?;
    let _claim = doors.settings.load().capacity.claim(&caller, None)?;
    match id {
        Some(id) => doors.agents.receipt(&caller, id).await,
        None => doors.agents.confirm(&caller).await.map(|_| None),
    }
}
