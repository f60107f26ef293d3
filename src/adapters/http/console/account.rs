use askama::Template;
use axum::response::Response;
use secrecy::ExposeSecret;

use super::{
    fields::Fields,
    page::{Done, Page, Section},
    session_cookie, sign_in,
    viewer::{Posted, Viewer},
};
use crate::ports::{console::Setback, sign_in_gate::SignedIn};

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    viewer: &'a Viewer,
}

pub async fn show(viewer: Viewer) -> Response {
    page(&viewer, None)
}

pub async fn change_password(Posted { viewer, form }: Posted) -> Response {
    let back = format!("/console/account?done={}", Done::PasswordChanged);
    match renewed_session(&viewer, &form).await {
        Ok(session) => session_cookie::set_and_go(&viewer.door, &session, &back),
        Err(setback) => page(&viewer, Some(setback)),
    }
}

pub async fn sign_out(Posted { viewer, .. }: Posted) -> Result<Response, Setback> {
    viewer.door.sign_in.sign_out(viewer.session.expose_secret()).await?;
    Ok(session_cookie::clear_and_go(&viewer.door, sign_in::PATH))
}

async fn renewed_session(viewer: &Viewer, form: &Fields) -> Result<SignedIn, Setback> {
    let (current, new) = (form.secret("password"), sign_in::new_password(form)?);
    viewer.door.sign_in.change_password(&viewer.human, current, new).await
}

fn page(viewer: &Viewer, setback: Option<Setback>) -> Response {
    Page::of(viewer, Section::Account, "Account").after(setback).showing(&Account { viewer })
}
