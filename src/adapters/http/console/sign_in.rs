//! The two ways to a session: a password, or the link that makes the first owner.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Response},
};
use secrecy::ExposeSecret;

use super::fields::FormFields;
use super::page::Page;
use super::session_cookie;
use super::sign_in_redirect::is_return;
use super::state::{ConsoleState, HOME};
use crate::adapters::support::OpenConnection;
use crate::domain::identity::Password;
use crate::domain::primitives::Invalid;
use crate::ports::inbound::{AdminError, SessionTokens, SignInClient};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    form: &'a FormFields,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct WelcomePage<'a> {
    form: &'a FormFields,
}

pub async fn show() -> Response {
    Page::bare("Sign in").showing(&SignInPage { form: &FormFields::default() })
}

pub async fn enter(
    State(state): State<ConsoleState>,
    Extension(peer): Extension<Arc<OpenConnection>>,
    uri: Uri,
    headers: HeaderMap,
    form: FormFields,
) -> Response {
    let browser = SignInClient {
        address: peer.address.to_string(),
        device: session_cookie::read_device(&state, &headers),
    };
    let query = FormFields::of_query(&uri);
    let next = Some(query.text("next")).filter(|next| is_return(next)).unwrap_or(HOME);
    match state.sign_in.sign_in(form.text("name"), form.secret("password"), browser).await {
        Ok(session) => session_cookie::set_and_go(&state, &session, next),
        Err(error) => Page::bare("Sign in").after(Some(error)).showing(&SignInPage { form: &form }),
    }
}

pub async fn welcome(State(state): State<ConsoleState>, uri: Uri) -> Result<Response, AdminError> {
    state.sign_in.check_invitation(FormFields::of_query(&uri).text("invitation")).await?;
    Ok(Page::bare("Welcome").showing(&WelcomePage { form: &FormFields::default() }))
}

pub async fn create_owner(
    State(state): State<ConsoleState>,
    uri: Uri,
    form: FormFields,
) -> Response {
    match accept(&state, FormFields::of_query(&uri).text("invitation"), &form).await {
        Ok(session) => session_cookie::set_and_go(&state, &session, HOME),
        Err(closed @ AdminError::Outdated(_)) => closed.into_response(),
        Err(error) => {
            Page::bare("Welcome").after(Some(error)).showing(&WelcomePage { form: &form })
        }
    }
}

async fn accept(
    state: &ConsoleState,
    invitation: &str,
    form: &FormFields,
) -> Result<SessionTokens, AdminError> {
    let (name, password) = (form.required("name")?, new_password(form)?);
    state.sign_in.accept_invitation(invitation, &name, password).await
}

pub fn new_password(form: &FormFields) -> Result<Password, Invalid> {
    let password = form.secret("new_password");
    if password.expose_secret() != form.secret("repeated_password").expose_secret() {
        return Err(Invalid::new("the two passwords differ"));
    }
    Password::new(password)
}
