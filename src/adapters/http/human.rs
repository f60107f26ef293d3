//! `/human/*`. These routes have a state of their own, so that no agent's door can reach their gate.

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::{
    Router,
    body::Body,
    extract::{Path, State, rejection::PathRejection},
    http::{
        HeaderMap, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Settings,
    bearer::{self, Unauthenticated},
    body,
    capacity::Claim,
    problem::{Document, Problem},
};
use crate::{
    domain::{
        approval::{Choice, Rationale},
        digest::Digest,
        docket::Docket,
        id::ApprovalId,
        json::{Json, to_text},
        time::Time,
    },
    ports::human_gate::{Decision, HumanGate, Rebuff},
};

#[derive(Clone)]
struct Door {
    gate: Arc<dyn HumanGate>,
    settings: Arc<ArcSwap<Settings>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DecisionBody {
    decision: Choice,
    #[schema(value_type = String)]
    action_digest: Digest,
    #[schema(value_type = Option<String>)]
    rationale: Option<Rationale>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct DecidedBody {
    #[schema(value_type = String)]
    approval_request_id: ApprovalId,
    #[schema(value_type = String)]
    action_digest: Digest,
    decision: Choice,
    #[schema(value_type = String)]
    state: crate::domain::approval::State,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Time,
}

pub fn routes<S>(gate: Arc<dyn HumanGate>, settings: Arc<ArcSwap<Settings>>) -> Router<S> {
    Router::new()
        .route("/human/approvals", get(pending))
        .route("/human/approvals/{id}/decision", post(decide))
        .with_state(Door { gate, settings })
}

/// List the requests that wait for a human
///
/// If the database fails midway, the body breaks off, so that a part cannot pass for the whole.
#[utoipa::path(
    get,
    path = "/human/approvals",
    operation_id = "listApprovals",
    tag = "humans",
    security(("human" = [])),
    responses(
        (status = 200, description = "The pending requests", body = Vec<Docket>),
        (status = 401, description = "No human's token"),
        (status = "default", description = "403 for an auditor; 404 until a human token exists", body = Document, content_type = "application/problem+json"),
    )
)]
async fn pending(State(door): State<Door>, headers: HeaderMap) -> Result<Response, Rebuff> {
    let dockets = door.gate.pending(bearer::token(&headers)).await?;
    let items = dockets.enumerate().map(|(at, docket)| {
        docket.map(|docket| format!("{}{}", if at == 0 { "" } else { "," }, to_text(&docket)))
    });
    let bracket = |text: &str| stream::iter([Ok(text.to_owned())]);
    let array = Body::from_stream(bracket("[").chain(items).chain(bracket("]")));
    Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], array).into_response())
}

/// Approve, deny or withdraw a request
#[utoipa::path(
    post,
    path = "/human/approvals/{id}/decision",
    operation_id = "decide",
    tag = "humans",
    security(("human" = [])),
    params(("id" = String, Path, description = "The `approvalRequestId`")),
    request_body = DecisionBody,
    responses(
        (status = 200, description = "The decision is in the ledger", body = DecidedBody),
        (status = 401, description = "No human's token"),
        (status = "default", description = "409 on another digest, or if it is too late; 403; 404", body = Document, content_type = "application/problem+json"),
    )
)]
async fn decide(
    State(door): State<Door>,
    id: Result<Path<ApprovalId>, PathRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Rebuff> {
    let bearer = bearer::token(&headers);
    door.gate.admit_approver(bearer).await?;
    let Path(request) = id.map_err(|_| Rebuff::NotFound)?;
    let DecisionBody { decision: choice, action_digest, rationale } =
        match read(&headers, body, &door.settings.load_full()).await {
            Ok(sent) => sent,
            Err(problem) => return Ok(problem.into_response()),
        };
    let decision = Decision { request, choice, shown: Some(action_digest), rationale, page: None };
    let approval = door.gate.decide(bearer, &decision).await?;
    let answer = DecidedBody {
        approval_request_id: approval.id,
        action_digest: approval.action_digest,
        decision: choice,
        state: approval.state,
        expires_at: approval.expires_at,
    };
    Ok(axum::Json(answer).into_response())
}

async fn read(
    headers: &HeaderMap,
    body: Body,
    settings: &Settings,
) -> Result<DecisionBody, Problem> {
    let invalid = |why| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, why);
    match body::decode(headers, body, settings, &Claim::of_a_human()).await {
        Ok(sent @ Json::Object(_)) => serde_path_to_error::deserialize(sent.to_value())
            .map_err(|fault| invalid(fault.to_string())),
        Ok(_) => Err(invalid("send an object with `decision` and `actionDigest`".to_owned())),
        Err(fault) => Err(Problem::new(fault.status(), fault.to_string())),
    }
}

impl IntoResponse for Rebuff {
    fn into_response(self) -> Response {
        let problem = |status| Problem::new(status, self.to_string());
        match &self {
            Self::Unauthenticated => return Unauthenticated.into_response(),
            Self::Closed | Self::NotFound => problem(StatusCode::NOT_FOUND),
            Self::LacksRole(_) => problem(StatusCode::FORBIDDEN),
            Self::Undecidable(_) => problem(StatusCode::CONFLICT),
            Self::Stale => Problem::unavailable(self.to_string()),
            Self::Unavailable(_) => Problem::unavailable("the database cannot be reached now"),
        }
        .into_response()
    }
}
