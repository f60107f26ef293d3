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

use crate::adapters::http::shared::{
    AgentRequest, AgentRoutesState, AuthenticationError, BodyError, HoldBody, Problem, ProblemBody,
    Unauthenticated, VerdictFields, bearer, count_overloaded, request_span,
};
use crate::domain::access::Scope;
use crate::domain::tools::{Arguments, CallTarget, Door, Refusal, ToolOutput, Verdict};
use crate::ports::inbound::{CallError, CallReply, CallRequest, CallResult};
use crate::ports::tools::CallContext;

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
        (status = 202, description = "Held for a human. Repeat the request once it is approved", body = HoldBody),
        (status = 401, description = "No live credential"),
        (status = "default", description = "403 refused, 422 invalid, 429 limited, 503 unrecorded", body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn handler(
    State(state): State<Arc<AgentRoutesState>>,
    request: Request,
) -> Result<Response, AuthenticationError> {
    let AgentRequest { agent, headers, body } = AgentRequest::admit(&state, request).await?;
    let response = match body {
        Ok(arguments) => {
            let request = CallRequest {
                door: Door::Rest,
                target: CallTarget::Tool("capture".into()),
                arguments: Arc::new(Arguments::new(arguments)),
                context: CallContext::default(),
            };
            agent.call(request).instrument(request_span::capture(&headers)).await.map(replied)
        }
        Err(BodyError::Overloaded) => Err(agent.overloaded()),
        Err(fault) => {
            let problem = Problem::new(fault.status(), fault.to_string());
            agent.confirm().await.map(|()| problem.into_response())
        }
    };
    Ok(response.unwrap_or_else(denied))
}

#[derive(Serialize)]
struct CaptureResponseBody<T> {
    #[serde(flatten)]
    result: T,
    #[serde(flatten)]
    verdict_fields: VerdictFields,
}

fn replied(reply: CallReply) -> Response {
    let receipt = reply.recorded.then_some(reply.call);
    let verdict_fields = VerdictFields { verdict: reply.verdict(), receipt };
    match reply.answer {
        CallResult::Ran(ToolOutput::Structured(result) | ToolOutput::WithContent(result, _)) => {
            (StatusCode::CREATED, Json(CaptureResponseBody { result, verdict_fields }))
                .into_response()
        }
        CallResult::Ran(ToolOutput::Failure(why)) => {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, why)
                .with_verdict(verdict_fields)
                .into_response()
        }
        CallResult::Ran(ToolOutput::Relayed(_) | ToolOutput::RelayedError(_)) => {
            let detail = "an upstream answered in place of the brain";
            Problem::new(StatusCode::BAD_GATEWAY, detail)
                .with_verdict(verdict_fields)
                .into_response()
        }
        CallResult::Held(hold) => {
            let result = HoldBody::from(&hold);
            (StatusCode::ACCEPTED, Json(CaptureResponseBody { result, verdict_fields }))
                .into_response()
        }
        CallResult::Refused(refusal) => refused(refusal.text(reply.recorded), verdict_fields),
    }
}

fn refused(detail: String, verdict_fields: VerdictFields) -> Response {
    let problem = match verdict_fields.verdict {
        Verdict::InsufficientScope => return lacks_scope(Scope::Tools, detail, verdict_fields),
        Verdict::InvalidArguments => Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail),
        Verdict::RateLimited => Problem::new(StatusCode::TOO_MANY_REQUESTS, detail),
        Verdict::LedgerUnavailable => Problem::unavailable(detail),
        // With no `Retry-After`: the note may have been written.
        Verdict::OutcomeUnrecorded => Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail),
        _ => Problem::new(StatusCode::FORBIDDEN, detail),
    };
    problem.with_verdict(verdict_fields).into_response()
}

fn denied(denial: CallError) -> Response {
    let unrecorded = |verdict| VerdictFields { verdict, receipt: None };
    match denial {
        CallError::Unauthenticated => Unauthenticated.into_response(),
        CallError::Unverifiable => AuthenticationError::Unverifiable.into_response(),
        CallError::InsufficientScope(needed) => {
            let detail = format!("this needs the scope {needed}");
            lacks_scope(needed, detail, unrecorded(Verdict::InsufficientScope))
        }
        CallError::Throttled { retry_after } => Problem::throttled(retry_after)
            .with_verdict(unrecorded(Verdict::RateLimited))
            .into_response(),
        CallError::Overloaded => {
            count_overloaded();
            Problem::overloaded().with_verdict(unrecorded(Verdict::RateLimited)).into_response()
        }
        CallError::UnknownTarget => {
            let detail = "there is no brain to capture into; set brain.store";
            Problem::new(StatusCode::NOT_FOUND, detail).into_response()
        }
        CallError::Unavailable => {
            let refusal = Refusal::ledger_unavailable();
            refused(refusal.text(false), unrecorded(refusal.verdict))
        }
    }
}

fn lacks_scope(needed: Scope, detail: String, verdict_fields: VerdictFields) -> Response {
    bearer::demand_scope(
        needed,
        Problem::new(StatusCode::FORBIDDEN, detail).with_verdict(verdict_fields),
    )
}
