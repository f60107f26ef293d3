use askama::Template;
use axum::response::Response;
use secrecy::ExposeSecret;

use super::fields::FormFields;
use super::form::PostedForm;
use super::page::{MenuSection, Page, SuccessMessage};
use super::sign_in_redirect::SIGN_IN_PATH;
use super::viewer::Viewer;
use super::{session_cookie, sign_in};
use crate::ports::inbound::{AdminError, SessionTokens};

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    viewer: &'a Viewer,
}

pub async fn show(viewer: Viewer) -> Response {
    page(&viewer, None)
}

pub async fn change_password(PostedForm { viewer, form }: PostedForm) -> Response {
    let back = format!("/console/account?done={}", SuccessMessage::PasswordChanged);
    match renewed_session(&viewer, &form).await {
        Ok(session) => session_cookie::set_and_go(&viewer.state, &session, &back),
        Err(error) => page(&viewer, Some(error)),
    }
}

pub async fn sign_out(PostedForm { viewer, .. }: PostedForm) -> Result<Response, AdminError> {
    viewer.state.sign_in.sign_out(viewer.session.expose_secret()).await?;
    Ok(session_cookie::clear_and_go(&viewer.state, SIGN_IN_PATH))
}

async fn renewed_session(viewer: &Viewer, form: &FormFields) -> Result<SessionTokens, AdminError> {
    let (current, new) = (form.secret("password"), sign_in::new_password(form)?);
    viewer.state.sign_in.change_password(&viewer.human, current, new).await
}

fn page(viewer: &Viewer, error: Option<AdminError>) -> Response {
    Page::of(viewer, MenuSection::Account, "Account").after(error).showing(&AccountPage { viewer })
}
