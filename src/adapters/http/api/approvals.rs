//! `/human/*`. These routes have a state of their own, so that no agent's door can reach their API.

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

use super::approval_body::ApprovalBody;
use crate::adapters::http::shared::{
    HttpSettings, Problem, ProblemBody, RequestBudget, Unauthenticated, bearer, body,
};
use crate::domain::approvals::{ApprovalChoice, ApprovalState, Rationale};
use crate::domain::primitives::{ApprovalId, Digest, Json, Time, to_text};
use crate::ports::inbound::{ApprovalApi, ApprovalDecision, ApprovalError};

const GET_A_TOKEN: &str = "run `doorward user token NAME`, or set `human_token`";

#[derive(Clone)]
pub struct ApprovalApiState {
    api: Arc<dyn ApprovalApi>,
    settings: Arc<ArcSwap<HttpSettings>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = DecisionBody)]
struct DecisionRequest {
    #[schema(value_type = ChoiceSchema)]
    decision: ApprovalChoice,
    #[schema(value_type = String)]
    action_digest: Digest,
    #[schema(value_type = Option<String>)]
    rationale: Option<Rationale>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DecidedBody)]
struct DecisionResponse {
    #[schema(value_type = String)]
    approval_request_id: ApprovalId,
    #[schema(value_type = String)]
    action_digest: Digest,
    #[schema(value_type = ChoiceSchema)]
    decision: ApprovalChoice,
    #[schema(value_type = String)]
    state: ApprovalState,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Time,
}

/// Describes an `ApprovalChoice`.
#[derive(ToSchema)]
#[schema(as = Choice, rename_all = "UPPERCASE", description = "")]
#[expect(dead_code, reason = "only its schema is used")]
enum ChoiceSchema {
    Approve,
    Deny,
}

pub fn routes<S>(api: Arc<dyn ApprovalApi>, settings: Arc<ArcSwap<HttpSettings>>) -> Router<S> {
    Router::new()
        .route("/human/approvals", get(pending))
        .route("/human/approvals/{id}/decision", post(decide))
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
    let DecisionRequest { decision: choice, action_digest, rationale } =
        match read(&headers, body, &state.settings.load_full()).await {
            Ok(sent) => sent,
            Err(problem) => return Ok(problem.into_response()),
        };
    let decision =
        ApprovalDecision { request, choice, shown: Some(action_digest), rationale, page: None };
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

async fn read(
    headers: &HeaderMap,
    body: Body,
    settings: &HttpSettings,
) -> Result<DecisionRequest, Problem> {
    let invalid = |why| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, why);
    match body::decode(headers, body, settings, &RequestBudget::of_a_human()).await {
        Ok(sent @ Json::Object(_)) => serde_path_to_error::deserialize(sent.to_value())
            .map_err(|fault| invalid(fault.to_string())),
        Ok(_) => Err(invalid("send an object with `decision` and `actionDigest`".to_owned())),
        Err(fault) => Err(Problem::new(fault.status(), fault.to_string())),
    }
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
            Self::LacksRole(_) => problem(StatusCode::FORBIDDEN),
            Self::Undecidable(_) => problem(StatusCode::CONFLICT),
            Self::Stale => Problem::unavailable(self.to_string()),
            Self::Unavailable(_) => Problem::unavailable("the database cannot be reached now"),
        }
        .into_response()
    }
}
