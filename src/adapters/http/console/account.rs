use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use secrecy::ExposeSecret;

use super::form_fields::FormFields;
use super::page_layout::{MenuSection, Page, SuccessMessage};
use super::posted_form::PostedForm;
use super::sign_in_redirect::sign_in_address;
use super::viewer::Viewer;
use super::{human_format, passkey_prompt, session_cookie, sign_in};
use crate::domain::identity::{Passkey, RelyingParty};
use crate::domain::primitives::Invalid;
use crate::ports::inbound::{AdminError, SessionTokens};

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    viewer: &'a Viewer,
    passkeys: Vec<Passkey>,
    relying_party: Option<RelyingParty>,
}

pub async fn show(viewer: Viewer) -> Response {
    page(&viewer, None).await
}

pub async fn change_password(PostedForm { viewer, form }: PostedForm) -> Response {
    let back = format!("/console/account?done={}", SuccessMessage::PasswordChanged);
    match renewed_session(&viewer, &form).await {
        Ok(session) => session_cookie::set_and_go(&viewer.state, &session, &back),
        Err(error) => page(&viewer, Some(error)).await,
    }
}

pub async fn change_passkeys(PostedForm { viewer, form }: PostedForm) -> Response {
    let (sign_in, human) = (&viewer.state.sign_in, &viewer.human);
    if passkey_prompt::is_asked_for(&form) {
        // Or a wrong password would leave a passkey on the device that opens nothing.
        let confirmed = sign_in.confirm_password(human, form.secret("password")).await;
        return passkey_prompt::respond(
            async {
                confirmed?;
                sign_in.passkey_prompt(Some(human)).await
            }
            .await,
        );
    }
    let done = async {
        if let Some(id) = form.optional("remove")? {
            return sign_in
                .remove_passkey(human, id)
                .await
                .map(|()| SuccessMessage::PasskeyRemoved);
        }
        let sent = form.json("passkey")?.zip(form.json("issued")?);
        let (created, issued) = sent.ok_or_else(|| Invalid::new("the browser made no passkey"))?;
        let (password, label) = (form.secret("password"), form.text("label"));
        sign_in.enroll_passkey(human, password, label, &created, issued).await?;
        Ok(SuccessMessage::PasskeyAdded)
    };
    match done.await {
        Ok(done) => Redirect::to(&format!("/console/account?done={done}")).into_response(),
        Err(error) => page(&viewer, Some(error)).await,
    }
}

pub async fn sign_out(PostedForm { viewer, form }: PostedForm) -> Result<Response, AdminError> {
    viewer.state.sign_in.sign_out(viewer.session.expose_secret()).await?;
    Ok(session_cookie::clear_and_go(&viewer.state, &sign_in_address(form.text("next"))))
}

async fn renewed_session(viewer: &Viewer, form: &FormFields) -> Result<SessionTokens, AdminError> {
    let (current, new) = (form.secret("password"), sign_in::new_password(form)?);
    viewer.state.sign_in.change_password(&viewer.human, current, new).await
}

async fn page(viewer: &Viewer, error: Option<AdminError>) -> Response {
    let error = error.or(viewer.meet(vec![viewer.human.principal().clone()]).await.err());
    let passkeys = viewer.human.account().map(|it| it.passkeys.clone()).unwrap_or_default();
    let content =
        AccountPage { viewer, passkeys, relying_party: viewer.state.sign_in.relying_party() };
    Page::of(viewer, MenuSection::Account, "Account").after(error).showing(&content)
}
