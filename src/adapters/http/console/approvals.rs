use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::{
    arguments::Value,
    diff::Diff,
    fields::Fields,
    page::{self, Page, Section},
    viewer::{Named, Posted, Viewer},
    wording,
};
use crate::{
    domain::{
        Invalid,
        approval::{Approval, Choice, Closing, State},
        id::ApprovalId,
        note::{change::ChangeDigest, path::NotePath},
    },
    ports::{
        Unavailable,
        console::{RequestFile, Requests, Setback},
        human_gate::{Decision, ShownPage},
        tool_source::NotePreview,
    },
};

/// Each is read whole, and may be as large as a request.
const PAGE_REQUESTS: usize = 20;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Queue<'a> {
    viewer: &'a Viewer,
    requests: Requests,
    /// Where the next page starts, if there is one.
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct Request<'a> {
    viewer: &'a Viewer,
    form: &'a Fields,
    file: &'a RequestFile,
    approval: &'a Approval,
    arguments: Option<Value<'a>>,
    changes: Vec<(&'a NotePath, &'static str, Diff)>,
    shown: ShownPage,
}

pub async fn list(viewer: Viewer) -> Result<Response, Setback> {
    let from: usize = viewer.query.optional("from")?.unwrap_or(0);
    let end = from.saturating_add(PAGE_REQUESTS);
    let requests = viewer.door.gate.requests(&viewer.human, from..end).await?;
    let queue = Queue { viewer: &viewer, next: (end < requests.total).then_some(end), requests };
    Ok(Page::of(&viewer, Section::Approvals, "Approvals").showing(&queue))
}

pub async fn show(viewer: Viewer, Named(id): Named<ApprovalId>) -> Result<Response, Setback> {
    page(&viewer, id, &Fields::default(), None).await
}

pub async fn arguments(viewer: Viewer, Named(id): Named<ApprovalId>) -> Result<Response, Setback> {
    let held = viewer.door.gate.request(&viewer.human, id).await?.approval.held;
    let arguments = held.ok_or(Setback::NotFound)?.arguments;
    Ok(page::download(&format!("arguments-{id}.json"), "application/json", arguments))
}

pub async fn decide(
    Named(id): Named<ApprovalId>,
    Posted { viewer, form }: Posted,
) -> Result<Response, Setback> {
    match record(&viewer, id, &form).await {
        Ok(()) => Ok(Redirect::to(&format!("/console/approvals/{id}")).into_response()),
        Err(setback) => page(&viewer, id, &form, Some(setback)).await,
    }
}

async fn record(viewer: &Viewer, request: ApprovalId, form: &Fields) -> Result<(), Setback> {
    let choice = match form.text("decision") {
        "approve" => Choice::Approve,
        "deny" => Choice::Deny,
        _ => return Err(Invalid::new("a decision is `approve` or `deny`").into()),
    };
    let (shown, rationale) = (Some(form.required("digest")?), form.optional("rationale")?);
    let page = form.optional("change")?.zip(form.optional("claims")?);
    let page = page.map(|(change, claims)| ShownPage { change: ChangeDigest(change), claims });
    viewer
        .door
        .gate
        .decide(&viewer.human, &Decision { request, choice, shown, rationale, page })
        .await
}

async fn page(
    viewer: &Viewer,
    id: ApprovalId,
    form: &Fields,
    setback: Option<Setback>,
) -> Result<Response, Setback> {
    let file = viewer.door.gate.request(&viewer.human, id).await?;
    let held = file.approval.held.as_ref();
    let arguments = held.map(|held| held.read_arguments()).transpose().map_err(Unavailable::new)?;
    let notes = file.prospect.iter().flat_map(|prospect| &prospect.preview.notes);
    let deadline = Diff::deadline();
    let request = Request {
        viewer,
        form,
        file: &file,
        approval: &file.approval,
        arguments: arguments.as_ref().map(|arguments| Value::of(arguments.json())),
        changes: notes.map(|note| change(note, deadline)).collect(),
        shown: ShownPage {
            change: file.prospect.as_ref().map(|it| it.preview.change).unwrap_or_default(),
            claims: file.claims.as_ref().map_or(0, |claims| claims.count()),
        },
    };
    Ok(Page::of(viewer, Section::Approvals, &file.approval.tool).after(setback).showing(&request))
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
