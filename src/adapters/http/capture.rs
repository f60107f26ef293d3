//! `POST /capture`: the `capture` tool, for callers that do not speak MCP.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use tracing::Instrument;

use super::{
    Doors,
    bearer::{self, Unadmitted, Unauthenticated},
    body::BodyError,
    capacity::count_crowded,
    problem::{Document, Problem, Ruling},
    request_span,
    visitor::Visit,
};
use crate::{
    domain::{
        action::{Arguments, Door, Target},
        execution::Output,
        scope::Scope,
        verdict::{Hold, Refusal, Verdict},
    },
    ports::{
        agent_gate::{Answer, CallRequest, Denied, Reply},
        exchange::Exchange,
    },
};

/// Save a new note
#[utoipa::path(
    post,
    path = "/capture",
    operation_id = "capture",
    tag = "agents",
    security(("agent" = [])),
    request_body(content = ref("#/components/schemas/CaptureArguments"), content_type = "application/json"),
    responses(
        (status = 201, description = "Saved", body = ref("#/components/schemas/Captured"), content_type = "application/json"),
        (status = 202, description = "Held for a human. Repeat the request once it is approved", body = Hold),
        (status = 401, description = "No live credential"),
        (status = "default", description = "403 refused, 422 invalid, 429 limited, 503 unrecorded", body = Document, content_type = "application/problem+json"),
    )
)]
pub async fn door(
    State(doors): State<Arc<Doors>>,
    request: Request,
) -> Result<Response, Unadmitted> {
    let Visit { visitor, headers, body } = Visit::admit(&doors, request).await?;
    let response = match body {
        Ok(arguments) => {
            let request = CallRequest {
                door: Door::Rest,
                target: Target::Tool("capture".into()),
                arguments: Arc::new(Arguments::new(arguments)),
                exchange: Exchange::default(),
            };
            visitor.call(request).instrument(request_span::capture(&headers)).await.map(replied)
        }
        Err(BodyError::Crowded) => Err(visitor.crowded()),
        Err(fault) => {
            let problem = Problem::new(fault.status(), fault.to_string());
            visitor.confirm().await.map(|()| problem.into_response())
        }
    };
    Ok(response.unwrap_or_else(denied))
}

#[derive(Serialize)]
struct Ruled<T> {
    #[serde(flatten)]
    result: T,
    #[serde(flatten)]
    ruling: Ruling,
}

fn replied(reply: Reply) -> Response {
    let receipt = reply.recorded.then_some(reply.call);
    let ruling = Ruling { verdict: reply.verdict(), receipt };
    match reply.answer {
        Answer::Ran(Output::Structured(result)) => {
            (StatusCode::CREATED, Json(Ruled { result, ruling })).into_response()
        }
        Answer::Ran(Output::Failure(why)) => {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, why).ruled(ruling).into_response()
        }
        Answer::Ran(Output::Relayed(_) | Output::RelayedError(_)) => {
            let detail = "an upstream answered in place of the brain";
            Problem::new(StatusCode::BAD_GATEWAY, detail).ruled(ruling).into_response()
        }
        Answer::Held(result) => {
            (StatusCode::ACCEPTED, Json(Ruled { result, ruling })).into_response()
        }
        Answer::Refused(refusal) => refused(refusal.text(reply.recorded), ruling),
    }
}

fn refused(detail: String, ruling: Ruling) -> Response {
    let problem = match ruling.verdict {
        Verdict::InsufficientScope => return lacks_scope(Scope::Tools, detail, ruling),
        Verdict::InvalidArguments => Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail),
        Verdict::RateLimited => Problem::new(StatusCode::TOO_MANY_REQUESTS, detail),
        Verdict::LedgerUnavailable => Problem::unavailable(detail),
        // With no `Retry-After`: the note may have been written.
        Verdict::OutcomeUnrecorded => Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail),
        _ => Problem::new(StatusCode::FORBIDDEN, detail),
    };
    problem.ruled(ruling).into_response()
}

fn denied(denial: Denied) -> Response {
    let unrecorded = |verdict| Ruling { verdict, receipt: None };
    match denial {
        Denied::Unauthenticated => Unauthenticated.into_response(),
        Denied::Unverifiable => Unadmitted::Unverifiable.into_response(),
        Denied::InsufficientScope(needed) => {
            let detail = format!("this needs the scope {needed}");
            lacks_scope(needed, detail, unrecorded(Verdict::InsufficientScope))
        }
        Denied::Throttled { retry_after } => {
            Problem::throttled(retry_after).ruled(unrecorded(Verdict::RateLimited)).into_response()
        }
        Denied::Crowded => {
            count_crowded();
            Problem::crowded().ruled(unrecorded(Verdict::RateLimited)).into_response()
        }
        Denied::UnknownTarget => {
            let detail = "there is no brain to capture into; set brain.store";
            Problem::new(StatusCode::NOT_FOUND, detail).into_response()
        }
        Denied::Unavailable => {
            let refusal = Refusal::ledger_unavailable();
            refused(refusal.text(false), unrecorded(refusal.verdict))
        }
    }
}

fn lacks_scope(needed: Scope, detail: String, ruling: Ruling) -> Response {
    bearer::demand_scope(needed, Problem::new(StatusCode::FORBIDDEN, detail).ruled(ruling))
}
