//! The open requests and the standing approvals, and deciding on many requests at once.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::form_fields::FormFields;
use super::page_layout::{MenuSection, Page, SuccessMessage};
use super::posted_form::PostedForm;
use super::viewer::Viewer;
use super::{decision_form, human_format, passkey_prompt};
use crate::adapters::http::shared::explained;
use crate::domain::approvals::ApprovalState;
use crate::ports::inbound::{AdminError, ApprovalQueue, ApprovalQueueFilter, ApprovalSummary};

const PATH: &str = "/console/approvals";

#[derive(Template)]
#[template(path = "approvals.html")]
struct ApprovalQueuePage<'a> {
    viewer: &'a Viewer,
    form: &'a FormFields,
    filter: &'a ApprovalQueueFilter,
    queue: &'a ApprovalQueue,
    /// The addresses of the pages before and after this one.
    earlier: Option<String>,
    later: Option<String>,
}

/// Each is read whole, and may be as large as a request.
const PAGE_REQUESTS: usize = 20;

pub async fn show(viewer: Viewer) -> Result<Response, AdminError> {
    page(&viewer, &FormFields::default(), None).await
}

pub async fn decide(PostedForm { viewer, form }: PostedForm) -> Result<Response, AdminError> {
    let (api, human) = (&viewer.state.api, &viewer.human);
    let decisions = decision_form::of_queue(&form).map_err(AdminError::from);
    if passkey_prompt::is_asked_for(&form) {
        return Ok(passkey_prompt::respond(
            async { api.challenge(human, &decisions?).await }.await,
        ));
    }
    let decisions = match decisions {
        Ok(decisions) => decisions,
        Err(error) => return page(&viewer, &form, Some(error)).await,
    };
    let mut errors = Vec::new();
    for decision in &decisions {
        errors.extend(api.decide(human, decision).await.err());
    }
    let (all, failed) = (decisions.len(), errors.len());
    let error = match errors.into_iter().next() {
        None => {
            let done = match form.text("decision") {
                "approve" => SuccessMessage::Approved,
                _ => SuccessMessage::Denied,
            };
            let query = viewer.query.clone().with("done", done).to_query();
            return Ok(Redirect::to(&format!("{PATH}?{query}")).into_response());
        }
        Some(first) if failed == all => first,
        Some(first) => {
            let (made, (_, why)) = (all - failed, explained(first));
            AdminError::Outdated(format!(
                "{made} of the {all} were decided. The first of the rest was not: {why}"
            ))
        }
    };
    page(&viewer, &form, Some(error)).await
}

async fn page(
    viewer: &Viewer,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let query = &viewer.query;
    let filter =
        ApprovalQueueFilter { text: query.text("text").to_owned(), risk: query.optional("risk")? };
    let from: usize = query.optional("from")?.unwrap_or(0);
    let places = from..from.saturating_add(PAGE_REQUESTS);
    let queue = viewer.state.api.requests(&viewer.human, &filter, places).await?;
    viewer
        .meet(queue.standing.iter().flat_map(|it| [it.principal.clone(), it.by.clone()]).collect())
        .await?;
    let at = |from: usize| {
        format!("{PATH}?{}", query.clone().with("from", from).with("done", "").to_query())
    };
    let end = queue.start + PAGE_REQUESTS;
    let earlier = (queue.start > 0).then(|| at(queue.start.saturating_sub(PAGE_REQUESTS)));
    let later = (end < queue.total).then(|| at(end));
    let content =
        ApprovalQueuePage { viewer, form, filter: &filter, queue: &queue, earlier, later };
    Ok(Page::of(viewer, MenuSection::Approvals, "Approvals").after(error).showing(&content))
}

impl ApprovalQueuePage<'_> {
    fn is_filtered(&self) -> bool {
        *self.filter != ApprovalQueueFilter::default()
    }

    fn box_name(request: &ApprovalSummary) -> String {
        format!("request_{}", request.approval.id)
    }
}
