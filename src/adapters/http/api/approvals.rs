//! `/human/*`. These routes have a state of their own, so that no agent's door can reach their API.

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Path, State, rejection::PathRejection},
    http::{
        HeaderMap, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{StreamExt, stream};

use super::approval_body::{ApprovalBody, StandingBody};
use super::decision_body::{DecisionRequest, DecisionResponse, WithdrawalRequest};
use crate::adapters::http::shared::{
    HttpSettings, Problem, ProblemBody, Unauthenticated, bearer, body,
};
use crate::domain::approvals::{ApprovalDecisionError, StandingApprovalTerms};
use crate::domain::primitives::{ApprovalId, to_text};
use crate::ports::inbound::{ApprovalApi, ApprovalDecision, ApprovalError, UndoDecision};

const GET_A_TOKEN: &str = "run `doorward user token NAME`, or set `human_token`";

#[derive(Clone)]
pub struct ApprovalApiState {
    api: Arc<dyn ApprovalApi>,
    settings: Arc<ArcSwap<HttpSettings>>,
}

pub fn routes<S>(api: Arc<dyn ApprovalApi>, settings: Arc<ArcSwap<HttpSettings>>) -> Router<S> {
    Router::new()
        .route("/human/approvals", get(pending))
        .route("/human/approvals/{id}/decision", post(decide))
        .route("/human/approvals/{id}/withdraw", post(withdraw))
        .route("/human/approvals/{id}/take-back", post(take_back))
        .route("/human/standing-approvals", get(standing))
        .with_state(ApprovalApiState { api, settings })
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
        (status = 200, description = "The pending requests", body = Vec<ApprovalBody>),
        (status = 401, description = "No human's token"),
        (status = "default", description = "403 for an auditor; 404 until a human token exists", body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn pending(
    State(state): State<ApprovalApiState>,
    headers: HeaderMap,
) -> Result<Response, ApprovalError> {
    let views = state.api.pending(bearer::token(&headers)).await?;
    let items = views.enumerate().map(|(at, view)| {
        view.map(|view| {
            format!("{}{}", if at == 0 { "" } else { "," }, to_text(&ApprovalBody::from(view)))
        })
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
    request_body = DecisionRequest,
    responses(
        (status = 200, description = "The decision is in the ledger", body = DecisionResponse),
        (status = 401, description = "No human's token"),
        (status = "default", description = "409 on another digest, or if it is too late; 403; 404", body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn decide(
    State(state): State<ApprovalApiState>,
    id: Result<Path<ApprovalId>, PathRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApprovalError> {
    let bearer = bearer::token(&headers);
    state.api.admit_approver(bearer).await?;
    let Path(request) = id.map_err(|_| ApprovalError::NotFound)?;
    let DecisionRequest { decision: choice, action_digest, rationale, message, standing } =
        match body::read_object(&headers, body, &state.settings.load_full()).await {
            Ok(sent) => sent,
            Err(problem) => return Ok(problem.into_response()),
        };
    let standing = standing.map(|it| StandingApprovalTerms {
        duration: it.r#for.into(),
        calls: it.calls,
        same: it.same,
    });
    let plain = ApprovalDecision::new(request, choice, Some(action_digest));
    let decision = ApprovalDecision { rationale, message, standing, ..plain };
    let approval = state.api.decide(bearer, &decision).await?;
    let answer = DecisionResponse {
        approval_request_id: approval.id,
        action_digest: approval.action_digest,
        decision: choice,
        state: approval.state,
        expires_at: approval.expires_at,
    };
    Ok(axum::Json(answer).into_response())
}

/// List the standing approvals
#[utoipa::path(
    get, path = "/human/standing-approvals", operation_id = "listStandingApprovals",
    tag = "humans", security(("human" = [])),
    responses(
        (status = 200, description = "Those that are live", body = Vec<StandingBody>),
        (status = 401, description = "No human's token"),
    )
)]
pub async fn standing(
    State(state): State<ApprovalApiState>,
    headers: HeaderMap,
) -> Result<Response, ApprovalError> {
    let standing = state.api.standing(bearer::token(&headers)).await?;
    let bodies = Vec::from_iter(standing.into_iter().map(StandingBody::from));
    Ok(([(CACHE_CONTROL, "no-store")], axum::Json(bodies)).into_response())
}

/// End a standing approval, or an approval that is not yet spent
#[utoipa::path(
    post, path = "/human/approvals/{id}/withdraw", operation_id = "withdraw", tag = "humans",
    security(("human" = [])),
    params(("id" = String, Path, description = "The `approvalRequestId`")),
    request_body = WithdrawalRequest,
    responses(
        (status = 204, description = "Nothing more runs on it"),
        (status = 401, description = "No human's token"),
        (status = "default", description = "409 if there is nothing to withdraw; 403; 404",
            body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn withdraw(
    State(state): State<ApprovalApiState>,
    id: Result<Path<ApprovalId>, PathRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApprovalError> {
    let bearer = bearer::token(&headers);
    state.api.admit_approver(bearer).await?;
    let Path(request) = id.map_err(|_| ApprovalError::NotFound)?;
    let message = match body.size_hint().exact() {
        Some(0) => None,
        _ => match body::read_object::<WithdrawalRequest>(
            &headers,
            body,
            &state.settings.load_full(),
        )
        .await
        {
            Ok(sent) => sent.message,
            Err(problem) => return Ok(problem.into_response()),
        },
    };
    state.api.undo(bearer, request, &UndoDecision::Withdraw(message)).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Take back a denial, so that the agent can ask again
#[utoipa::path(
    post, path = "/human/approvals/{id}/take-back", operation_id = "takeBackDenial", tag = "humans",
    security(("human" = [])),
    params(("id" = String, Path, description = "The `approvalRequestId`")),
    responses(
        (status = 204, description = "The denial no longer stands"),
        (status = 401, description = "No human's token"),
        (status = "default", description = "409 if no denial stands; 403; 404",
            body = ProblemBody, content_type = "application/problem+json"),
    )
)]
pub async fn take_back(
    State(state): State<ApprovalApiState>,
    id: Result<Path<ApprovalId>, PathRejection>,
    headers: HeaderMap,
) -> Result<StatusCode, ApprovalError> {
    let bearer = bearer::token(&headers);
    state.api.admit_approver(bearer).await?;
    let Path(request) = id.map_err(|_| ApprovalError::NotFound)?;
    state.api.undo(bearer, request, &UndoDecision::TakeBackDenial).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl IntoResponse for ApprovalError {
    fn into_response(self) -> Response {
        let problem = |status| Problem::new(status, self.to_string());
        match &self {
            Self::Unauthenticated => return Unauthenticated.into_response(),
            Self::NoHumanToken => {
                Problem::new(StatusCode::NOT_FOUND, format!("{self}; {GET_A_TOKEN}"))
            }
            Self::NotFound => problem(StatusCode::NOT_FOUND),
            Self::LacksRole(_)
            | Self::Undecidable(
                ApprovalDecisionError::NotEligible(_) | ApprovalDecisionError::NeedsPasskey,
            ) => problem(StatusCode::FORBIDDEN),
            Self::Invalid(_) => problem(StatusCode::UNPROCESSABLE_ENTITY),
            Self::Undecidable(_) => problem(StatusCode::CONFLICT),
            Self::Stale => Problem::unavailable(self.to_string()),
            Self::Unavailable(_) => Problem::unavailable("the database cannot be reached now"),
        }
        .into_response()
    }
}
