//! What one connection changed in the notes, and the button that undoes it.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::diff::Diff;
use super::form_fields::FormFields;
use super::human_format;
use super::page_layout::{MenuSection, Page, SuccessMessage};
use super::path_id::PathId;
use super::posted_form::PostedForm;
use super::viewer::Viewer;
use crate::domain::ledger::TimeBound;
use crate::domain::notes::{ChangeSelection, ChangedFile};
use crate::domain::primitives::{ConnectionId, Invalid, NotePath, Time, UndoId};
use crate::ports::inbound::{AdminError, NoteChangesView};

const FILES_PER_PAGE: usize = 50;
const USUAL_SPAN: &str = "24h";
const SPANS: [(&str, &str); 4] =
    [("1h", "hour"), ("24h", "day"), ("7d", "week"), ("30d", "30 days")];

#[derive(Template)]
#[template(path = "note_changes.html")]
struct NoteChangesPage<'a> {
    viewer: &'a Viewer,
    view: &'a NoteChangesView,
    /// As it was asked for.
    span: &'a str,
    since: Option<Time>,
    undo: Option<UndoId>,
    files: Vec<(&'a ChangedFile, Option<Diff>)>,
    /// After an undo: the files that it did not put back, and the query of the page that shows them.
    not_undone: Vec<NotePath>,
    rest: String,
    undoable: usize,
    left: usize,
    /// The query of the next page.
    older: Option<String>,
}

pub async fn show(
    viewer: Viewer,
    PathId(id): PathId<ConnectionId>,
) -> Result<Response, AdminError> {
    page(&viewer, id, &viewer.query, None).await
}

pub async fn undo(
    PathId(id): PathId<ConnectionId>,
    PostedForm { viewer, form }: PostedForm,
) -> Result<Response, AdminError> {
    let (selection, through) = (selected(&form, id, viewer.now)?, form.required("through")?);
    let query = match viewer.state.api.undo_note_changes(&viewer.human, selection, through).await {
        Ok(Some(undo)) => {
            let (done, name, undone) = match selection {
                ChangeSelection::Since(_, since) => {
                    (SuccessMessage::Undone, "of_since", since.to_string())
                }
                ChangeSelection::OfUndo(undo) => {
                    (SuccessMessage::UndoTakenBack, "of_undo", undo.to_string())
                }
            };
            FormFields::default().with("undo", undo).with(name, undone).with("done", done)
        }
        Ok(None) => query_of(selection).with("done", SuccessMessage::NothingToUndo),
        Err(error) => return page(&viewer, id, &form, Some(error)).await,
    };
    Ok(Redirect::to(&format!("/console/connections/{id}/changes?{}", query.to_query()))
        .into_response())
}

fn selected(form: &FormFields, id: ConnectionId, now: Time) -> Result<ChangeSelection, Invalid> {
    let since: TimeBound = form.optional("since")?.map_or_else(|| USUAL_SPAN.parse(), Ok)?;
    Ok(form
        .optional("undo")?
        .map_or(ChangeSelection::Since(id, since.start(now)), ChangeSelection::OfUndo))
}

fn query_of(selection: ChangeSelection) -> FormFields {
    match selection {
        ChangeSelection::Since(_, since) => FormFields::default().with("since", since),
        ChangeSelection::OfUndo(undo) => FormFields::default().with("undo", undo),
    }
}

async fn page(
    viewer: &Viewer,
    id: ConnectionId,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let selection = selected(form, id, viewer.now)?;
    let start = form.optional::<u32>("from")?.unwrap_or(0) as usize;
    let end = start + FILES_PER_PAGE;
    let view = viewer.state.api.note_changes(&viewer.human, id, selection, start..end).await?;
    let (entries, deadline) = (view.set.entries(), Diff::deadline());
    let diff = |[before, now]: &[Option<String>; 2]| {
        Diff::between(
            before.as_deref().unwrap_or_default(),
            now.as_deref().unwrap_or_default(),
            deadline,
        )
    };
    let (since, undo) = match selection {
        ChangeSelection::Since(_, since) => (Some(since), None),
        ChangeSelection::OfUndo(undo) => (None, Some(undo)),
    };
    let of_since = form.optional("of_since")?.map(|since| ChangeSelection::Since(id, since));
    let (mut not_undone, mut rest) = (Vec::new(), String::new());
    if let Some(undone) = of_since.or(form.optional("of_undo")?.map(ChangeSelection::OfUndo)) {
        let set = viewer.state.api.note_changes(&viewer.human, id, undone, 0..0).await?.set;
        not_undone.extend(set.entries().into_iter().map(|file| file.path.clone()));
        rest = query_of(undone).to_query();
    }
    let left = entries.iter().filter(|file| file.reversal.is_err()).count();
    let sheet = NoteChangesPage {
        viewer,
        view: &view,
        span: Some(form.text("since")).filter(|it| !it.is_empty()).unwrap_or(USUAL_SPAN),
        since,
        undo,
        files: view.page.iter().map(|(file, texts)| (file, texts.as_ref().map(diff))).collect(),
        not_undone,
        rest,
        undoable: entries.len() - left,
        left,
        older: (entries.len() > end).then(|| query_of(selection).with("from", end).to_query()),
    };
    Ok(Page::of(viewer, MenuSection::Connections, "Changes to the notes")
        .after(error)
        .showing(&sheet))
}
