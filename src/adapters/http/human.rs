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
use serde::Deserialize;
use serde_json::json;

use super::{
    Settings,
    bearer::{self, Unauthenticated},
    body,
    capacity::Claim,
    problem::Problem,
};
use crate::{
    domain::{
        approval::{Choice, Rationale},
        digest::Digest,
        id::ApprovalId,
        json::{Json, to_text},
    },
    ports::human_gate::{Decision, HumanGate, Rebuff},
};

#[derive(Clone)]
struct Door {
    gate: Arc<dyn HumanGate>,
    settings: Arc<ArcSwap<Settings>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DecisionBody {
    decision: Choice,
    action_digest: Digest,
    rationale: Option<Rationale>,
}

pub fn routes<S>(gate: Arc<dyn HumanGate>, settings: Arc<ArcSwap<Settings>>) -> Router<S> {
    Router::new()
        .route("/human/approvals", get(pending))
        .route("/human/approvals/{id}/decision", post(decide))
        .with_state(Door { gate, settings })
}

/// If the database fails midway, the body breaks off, so that a part cannot pass for the whole.
async fn pending(State(door): State<Door>, headers: HeaderMap) -> Result<Response, Rebuff> {
    let dockets = door.gate.pending(bearer::token(&headers)).await?;
    let items = dockets.enumerate().map(|(at, docket)| {
        docket.map(|docket| format!("{}{}", if at == 0 { "" } else { "," }, to_text(&docket)))
    });
    let bracket = |text: &str| stream::iter([Ok(text.to_owned())]);
    let array = Body::from_stream(bracket("[").chain(items).chain(bracket("]")));
    Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], array).into_response())
}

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
    let decision = Decision { request, choice, shown: Some(action_digest), rationale };
    let approval = door.gate.decide(bearer, &decision).await?;
    let answer = json!({
        "approvalRequestId": approval.id,
        "actionDigest": approval.action_digest,
        "decision": choice,
        "state": approval.state,
        "expiresAt": approval.expires_at,
    });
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
