//! `GET /receipts/{id}`: the proof of a call, for the connection that made it.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, StatusCode, header::CACHE_CONTROL},
    response::{IntoResponse, Response},
};

use crate::adapters::http::shared::{
    AgentRoutesState, Problem, ProblemBody, Unauthenticated, bearer, count_overloaded,
};
use crate::domain::ledger::{NoReceipt, Receipt};
use crate::domain::primitives::CallId;
use crate::ports::inbound::CallError;

/// Get the proof of a call that this connection made
#[utoipa::path(
    get,
    path = "/receipts/{id}",
    operation_id = "getReceipt",
    tag = "agents",
    security(("agent" = [])),
    params(("id" = String, Path, description = "The `receipt` of a result")),
    responses(
        (status = 200, description = "The call's entries, each with its proof", body = ref("#/components/schemas/Receipt"), content_type = "application/json"),
        (status = 401, description = "No live credential"),
        (status = "default", description = "404 if this connection made no such call, and 410 if it was pruned", body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn handler(
    State(state): State<Arc<AgentRoutesState>>,
    id: Result<Path<CallId>, PathRejection>,
    headers: HeaderMap,
) -> Response {
    match find(&state, &headers, id.ok().map(|Path(id)| id)).await {
        Ok(Ok(receipt)) => ([(CACHE_CONTROL, "no-store")], Json(receipt)).into_response(),
        Ok(Err(why @ NoReceipt::Pruned)) => {
            Problem::new(StatusCode::GONE, why.to_string()).into_response()
        }
        Ok(Err(NoReceipt::Unknown)) => {
            let detail = "this connection made no call with that id";
            Problem::new(StatusCode::NOT_FOUND, detail).into_response()
        }
        Err(CallError::Unauthenticated) => Unauthenticated.into_response(),
        Err(CallError::InsufficientScope(needed)) => {
            let detail = format!("this needs the scope {needed}");
            bearer::demand_scope(needed, Problem::new(StatusCode::FORBIDDEN, detail))
        }
        Err(CallError::Overloaded) => {
            count_overloaded();
            Problem::overloaded().into_response()
        }
        Err(_) => Problem::unavailable("no receipt can be made now").into_response(),
    }
}

async fn find(
    state: &AgentRoutesState,
    headers: &HeaderMap,
    id: Option<CallId>,
) -> Result<Result<Receipt, NoReceipt>, CallError> {
    let token = bearer::token(headers).ok_or(CallError::Unauthenticated)?;
    let caller = state.agents.authenticate(token).await?;
    let _budget = state.settings.load().capacity.budget(&caller, None)?;
    match id {
        Some(id) => state.agents.receipt(&caller, id).await,
        None => state.agents.confirm(&caller).await.map(|_| Err(NoReceipt::Unknown)),
    }
}
