use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::arguments::ArgumentView;
use super::diff::Diff;
use super::fields::FormFields;
use super::form::PostedForm;
use super::page::{MenuSection, Page};
use super::path_id::PathId;
use super::viewer::Viewer;
use super::{page, wording};
use crate::domain::approvals::{Approval, ApprovalChoice, ApprovalState, CloseReason};
use crate::domain::notes::ChangeDigest;
use crate::domain::primitives::{ApprovalId, Invalid, NotePath};
use crate::ports::Unavailable;
use crate::ports::inbound::{
    AdminError, ApprovalDecision, ApprovalDetail, ApprovalQueue, ShownPage,
};
use crate::ports::tools::NotePreview;

/// Each is read whole, and may be as large as a request.
const PAGE_REQUESTS: usize = 20;

#[derive(Template)]
#[template(path = "approvals.html")]
struct ApprovalQueuePage<'a> {
    viewer: &'a Viewer,
    requests: ApprovalQueue,
    /// Where the next page starts, if there is one.
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct ApprovalPage<'a> {
    viewer: &'a Viewer,
    form: &'a FormFields,
    file: &'a ApprovalDetail,
    approval: &'a Approval,
    arguments: Option<ArgumentView<'a>>,
    changes: Vec<(&'a NotePath, &'static str, Diff)>,
    shown: ShownPage,
}

pub async fn list(viewer: Viewer) -> Result<Response, AdminError> {
    let from: usize = viewer.query.optional("from")?.unwrap_or(0);
    let end = from.saturating_add(PAGE_REQUESTS);
    let requests = viewer.state.api.requests(&viewer.human, from..end).await?;
    let queue = ApprovalQueuePage {
        viewer: &viewer,
        next: (end < requests.total).then_some(end),
        requests,
    };
    Ok(Page::of(&viewer, MenuSection::Approvals, "Approvals").showing(&queue))
}

pub async fn show(viewer: Viewer, PathId(id): PathId<ApprovalId>) -> Result<Response, AdminError> {
    page(&viewer, id, &FormFields::default(), None).await
}

pub async fn arguments(
    viewer: Viewer,
    PathId(id): PathId<ApprovalId>,
) -> Result<Response, AdminError> {
    let held = viewer.state.api.request(&viewer.human, id).await?.approval.held;
    let arguments = held.ok_or(AdminError::NotFound)?.arguments;
    Ok(page::download(&format!("arguments-{id}.json"), "application/json", arguments))
}

pub async fn decide(
    PathId(id): PathId<ApprovalId>,
    PostedForm { viewer, form }: PostedForm,
) -> Result<Response, AdminError> {
    match record(&viewer, id, &form).await {
        Ok(()) => Ok(Redirect::to(&format!("/console/approvals/{id}")).into_response()),
        Err(error) => page(&viewer, id, &form, Some(error)).await,
    }
}

async fn record(viewer: &Viewer, request: ApprovalId, form: &FormFields) -> Result<(), AdminError> {
    let choice = match form.text("decision") {
        "approve" => ApprovalChoice::Approve,
        "deny" => ApprovalChoice::Deny,
        _ => return Err(Invalid::new("a decision is `approve` or `deny`").into()),
    };
    let (shown, rationale) = (Some(form.required("digest")?), form.optional("rationale")?);
    let page = form.optional("change")?.zip(form.optional("claims")?);
    let page = page.map(|(change, claims)| ShownPage { change: ChangeDigest(change), claims });
    viewer
        .state
        .api
        .decide(&viewer.human, &ApprovalDecision { request, choice, shown, rationale, page })
        .await
}

async fn page(
    viewer: &Viewer,
    id: ApprovalId,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let file = viewer.state.api.request(&viewer.human, id).await?;
    let held = file.approval.held.as_ref();
    let arguments = held.map(|held| held.read_arguments()).transpose().map_err(Unavailable::new)?;
    let notes = file.preview_now.iter().flat_map(|preview_now| &preview_now.preview.notes);
    let deadline = Diff::deadline();
    let request = ApprovalPage {
        viewer,
        form,
        file: &file,
        approval: &file.approval,
        arguments: arguments.as_ref().map(|arguments| ArgumentView::of(arguments.json())),
        changes: notes.map(|note| change(note, deadline)).collect(),
        shown: ShownPage {
            change: file.preview_now.as_ref().map(|it| it.preview.change).unwrap_or_default(),
            claims: file.claims.as_ref().map_or(0, |claims| claims.count()),
        },
    };
    Ok(Page::of(viewer, MenuSection::Approvals, &file.approval.tool).after(error).showing(&request))
}

fn change(
    (path, before, after): &NotePreview,
    deadline: std::time::Instant,
) -> (&NotePath, &'static str, Diff) {
    let fate = match (before, after) {
        (None, _) => "created",
        (_, None) => "removed",
        _ => "changed",
    };
    let [before, after] = [before, after].map(|text| text.as_deref().unwrap_or_default());
    (path, fate, Diff::between(before, after, deadline))
}
