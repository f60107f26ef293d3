use std::time::Duration;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::argument_view::ArgumentView;
use super::diff::Diff;
use super::form_fields::FormFields;
use super::page_layout::{MenuSection, Page};
use super::path_id::PathId;
use super::posted_form::PostedForm;
use super::viewer::Viewer;
use super::{decision_form, human_format, page_layout, passkey_prompt};
use crate::domain::approvals::{
    Approval, ApprovalChoice, ApprovalCloseReason, ApprovalState, StandingApproval,
};
use crate::domain::primitives::{ApprovalId, Digest, to_text};
use crate::domain::tools::Outcome;
use crate::ports::Unavailable;
use crate::ports::inbound::{AdminError, ApprovalDetail, ReviewedApprovalState, UndoDecision};
use crate::ports::tools::NotePreview;

#[derive(Template)]
#[template(path = "approval.html")]
struct ApprovalPage<'a> {
    viewer: &'a Viewer,
    form: &'a FormFields,
    file: &'a ApprovalDetail,
    approval: &'a Approval,
    arguments: Option<ArgumentView<'a>>,
    answers: Option<ArgumentView<'a>>,
    changes: Vec<(&'a NotePreview, Diff)>,
    /// The arguments that a standing approval can keep the same, each with whether it does at first.
    same: Vec<(String, bool)>,
    shown: ReviewedApprovalState,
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
    Ok(page_layout::download(&format!("arguments-{id}.json"), "application/json", arguments))
}

/// Two words, which change when the request does, and when what it would do does.
pub async fn version(viewer: Viewer, PathId(id): PathId<ApprovalId>) -> Result<String, AdminError> {
    Ok(version_of(&viewer.state.api.request(&viewer.human, id).await?))
}

pub async fn decide(
    PathId(id): PathId<ApprovalId>,
    PostedForm { viewer, form }: PostedForm,
) -> Result<Response, AdminError> {
    let (api, human) = (&viewer.state.api, &viewer.human);
    let decision = || decision_form::of_request(id, &form);
    if passkey_prompt::is_asked_for(&form) {
        return Ok(passkey_prompt::respond(
            async { api.challenge(human, &[decision()?]).await }.await,
        ));
    }
    let done = async {
        match form.text("undo") {
            "" => api.decide(human, &decision()?).await,
            "denial" => api.undo(human, id, &UndoDecision::TakeBackDenial).await,
            _ => api.undo(human, id, &UndoDecision::Withdraw(form.optional("message")?)).await,
        }
    };
    match done.await {
        Ok(()) => Ok(Redirect::to(&format!("/console/approvals/{id}")).into_response()),
        Err(error) => page(&viewer, id, &form, Some(error)).await,
    }
}

async fn page(
    viewer: &Viewer,
    id: ApprovalId,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let file = viewer.state.api.request(&viewer.human, id).await?;
    let deciders =
        file.denials.iter().chain([&file.approval]).flat_map(|it| &it.decisions).map(|it| &it.by);
    viewer.meet(deciders.chain([&file.approval.principal]).cloned().collect()).await?;
    let held = file.approval.held.as_ref();
    let arguments = held.map(|held| held.read_arguments()).transpose().map_err(Unavailable::new)?;
    let answers = held.map_or(Ok(None), |held| held.read_answers()).map_err(Unavailable::new)?;
    let notes = file.preview_now.iter().flat_map(|preview_now| &preview_now.preview.notes);
    let deadline = Diff::deadline();
    let diff = |NotePreview { before, after, .. }: &NotePreview| {
        let [before, after] = [before, after].map(|text| text.as_deref().unwrap_or_default());
        Diff::between(before, after, deadline)
    };
    let request = ApprovalPage {
        viewer,
        form,
        file: &file,
        approval: &file.approval,
        arguments: arguments.as_ref().map(|arguments| ArgumentView::of(arguments.json())),
        answers: answers.as_ref().map(|answers| ArgumentView::of(answers.json())),
        changes: notes.map(|note| (note, diff(note))).collect(),
        same: arguments
            .as_ref()
            .map(|it| file.approval.keepable_arguments(it.json()))
            .unwrap_or_default(),
        shown: shown(&file),
    };
    Ok(Page::of(viewer, MenuSection::Approvals, &file.approval.tool).after(error).showing(&request))
}

fn shown(file: &ApprovalDetail) -> ReviewedApprovalState {
    ReviewedApprovalState {
        change: file.preview_now.as_ref().map(|it| it.preview.change).unwrap_or_default(),
        claims: file.claims.as_ref().map_or(0, |claims| claims.count()),
    }
}

fn version_of(file: &ApprovalDetail) -> String {
    let ReviewedApprovalState { change, claims } = shown(file);
    let calls_left = file.standing.as_ref().map(StandingApproval::calls_left);
    let progress = to_text(&(file.state, file.approval.decisions.len(), &file.runs, calls_left));
    let warning = file.preview_now.as_ref().map(|it| &it.preview.warning);
    let effect = to_text(&(change, claims, &file.obstacle, warning));
    format!("{} {}", Digest::of(progress).short(8), Digest::of(effect).short(8))
}

impl ApprovalPage<'_> {
    fn version(&self) -> String {
        version_of(self.file)
    }

    /// The call itself looks harmless, so what makes it risky comes first.
    fn leads_with_reason(&self) -> bool {
        self.file.state == ApprovalState::Pending && self.approval.requirements.is_about_flow()
    }

    fn may_approve(&self) -> bool {
        let ApprovalDetail { state, obstacle, why_ineligible, passkeys, .. } = self.file;
        *state == ApprovalState::Pending
            && obstacle.is_none()
            && why_ineligible.is_none()
            && (passkeys.relying_party.is_some() || !passkeys.is_required)
    }

    fn standing_time(most: &Duration) -> Duration {
        decision_form::USUAL_STANDING.min(*most)
    }

    fn standing_words(most: &Duration) -> String {
        match Self::standing_time(most) {
            decision_form::USUAL_STANDING => "an hour".to_owned(),
            shorter => human_format::span(shorter),
        }
    }

    /// As its human left it, if the form is shown again.
    fn is_kept(&self, (name, at_first): &(String, bool)) -> bool {
        match self.form.text("digest") {
            "" => *at_first,
            _ => !self.form.text(&format!("same_{name}")).is_empty(),
        }
    }

    fn label(note: &NotePreview) -> &'static str {
        match (&note.moved_to, &note.before, &note.after) {
            (Some(_), ..) => "moved",
            (_, None, _) => "created",
            (.., None) => "removed",
            _ => "changed",
        }
    }
}
