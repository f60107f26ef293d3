use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_with::{As, DisplayFromStr};
use utoipa::{IntoParams, ToSchema};

use super::request::{AdminResult, JsonBody, Owner, PathParts, QueryParameters, named};
use crate::domain::access::Classification;
use crate::domain::ledger::TimeBound;
use crate::domain::notes::{ChangeNumber, ChangeSelection};
use crate::domain::primitives::{NotePath, Time};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LabelBody {
    #[schema(value_type = String, example = "Projects/Plan.md")]
    path: NotePath,
    #[schema(value_type = String, example = "internal")]
    classification: Classification,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ChangeParameters {
    /// A time, a date in UTC, or a span ago such as `24h`.
    #[param(value_type = String, example = "24h")]
    #[serde(deserialize_with = "As::<DisplayFromStr>::deserialize")]
    since: TimeBound,
}

#[derive(Serialize, ToSchema)]
pub struct ChangesBody {
    /// This and `through` are what an undo of exactly these changes takes.
    #[schema(value_type = String, format = DateTime)]
    since: Time,
    #[schema(value_type = i64)]
    through: ChangeNumber,
    files: Vec<ChangedFileBody>,
}

#[derive(Serialize, ToSchema)]
pub struct ChangedFileBody {
    path: String,
    change: &'static str,
    /// Why an undo would leave it.
    left: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UndoBody {
    #[schema(value_type = String, format = DateTime)]
    since: Time,
    #[schema(value_type = i64)]
    through: ChangeNumber,
}

#[derive(Serialize, ToSchema)]
pub struct UndoneBody {
    /// Null if there was nothing to undo.
    undo: Option<String>,
}

/// Give a note a label, even a lower one
#[utoipa::path(
    post, path = "/admin/notes/label", operation_id = "labelNote",
    request_body = LabelBody,
    responses((status = 204, description = "It is so classified"))
)]
pub async fn label(owner: Owner, JsonBody(sent): JsonBody<LabelBody>) -> AdminResult<StatusCode> {
    owner.api.label_note(&owner.human, &sent.path, sent.classification).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the files that a connection changed
#[utoipa::path(
    get, path = "/admin/connections/{id}/changes", operation_id = "listChanges",
    params(("id" = String, Path), ChangeParameters),
    responses((status = 200, description = "The latest first", body = ChangesBody))
)]
pub async fn changes(
    owner: Owner,
    PathParts([id]): PathParts<1>,
    QueryParameters(asked): QueryParameters<ChangeParameters>,
) -> AdminResult<Json<ChangesBody>> {
    let (id, since) = (named(&id)?, asked.since.start(owner.api.now()));
    let set = owner
        .api
        .note_changes(&owner.human, id, ChangeSelection::Since(id, since), 0..0)
        .await?
        .set;
    let files = set.entries().into_iter().map(|file| ChangedFileBody {
        path: file.path.to_string(),
        change: file.verb(),
        left: file.reversal.as_ref().err().map(ToString::to_string),
    });
    Ok(Json(ChangesBody { since, through: set.through, files: files.collect() }))
}

/// Undo a connection's changes to the notes
#[utoipa::path(
    post, path = "/admin/connections/{id}/undo", operation_id = "undoChanges",
    params(("id" = String, Path)),
    request_body = UndoBody,
    responses((status = 200, description = "What was done", body = UndoneBody))
)]
pub async fn undo(
    owner: Owner,
    PathParts([id]): PathParts<1>,
    JsonBody(sent): JsonBody<UndoBody>,
) -> AdminResult<Json<UndoneBody>> {
    let id = owner.api.connection(&owner.human, named(&id)?).await?.summary.connection.id;
    let undo = owner.api.undo_note_changes(
        &owner.human,
        ChangeSelection::Since(id, sent.since),
        sent.through,
    );
    Ok(Json(UndoneBody { undo: undo.await?.map(|it| it.to_string()) }))
}
