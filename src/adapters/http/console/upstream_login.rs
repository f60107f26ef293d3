//! The Connect button, and the page that an upstream's authorization server sends the browser back to.

use askama::Template;
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Redirect, Response},
};
use secrecy::ExposeSecret;

use super::form_fields::FormFields;
use super::page_layout::{Page, SuccessMessage};
use super::posted_form::PostedForm;
use super::session_cookie;
use super::state::ConsoleState;
use crate::domain::oauth::upstream::{
    CLIENT_DOCUMENT, LOGIN_CALLBACK, LoginResponse, client_metadata,
};
use crate::domain::primitives::{Digest, UpstreamName};
use crate::ports::Unavailable;
use crate::ports::inbound::AdminError;

#[derive(Template)]
#[template(path = "upstream_connected.html")]
struct UpstreamConnectedPage {
    upstream: UpstreamName,
}

pub async fn change(PostedForm { viewer, form }: PostedForm) -> Result<Response, AdminError> {
    let (api, upstream) = (&viewer.state.api, form.required("upstream")?);
    if form.text("change") == "disconnect" {
        api.log_out_upstream(&viewer.human, &upstream).await?;
        return Ok(
            Redirect::to(&format!("/console/tools?done={}", SuccessMessage::Saved)).into_response()
        );
    }
    // So that nobody can send the link to another, and get that one's login as their own.
    let browser =
        Digest::salted(b"upstream login", viewer.session.expose_secret().as_bytes()).to_string();
    let address = api.log_in_upstream(&viewer.human, &upstream, Digest::of(&browser)).await?;
    Ok(([session_cookie::login_header(&viewer.state, &browser)], Redirect::to(address.as_str()))
        .into_response())
}

pub async fn callback(
    State(state): State<ConsoleState>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, AdminError> {
    let query = FormFields::of_query(&uri);
    let response = LoginResponse {
        state: query.text("state").to_owned(),
        code: query.optional("code")?,
        issuer: query.optional("iss")?,
        browser: session_cookie::read_login(&state, &headers)
            .map(|it| Digest::of(it.expose_secret())),
    };
    let upstream = state.api.finish_upstream_login(response).await?;
    Ok(Page::bare("Connected").showing(&UpstreamConnectedPage { upstream }))
}

pub async fn client_document(State(state): State<ConsoleState>) -> Result<Response, AdminError> {
    let address = |path| state.settings.load().public_url.join(path).map_err(Unavailable::new);
    let mut document = client_metadata(&address(LOGIN_CALLBACK)?, "none");
    document.insert("client_id".to_owned(), address(CLIENT_DOCUMENT)?.as_str().into());
    Ok(Json(document).into_response())
}
