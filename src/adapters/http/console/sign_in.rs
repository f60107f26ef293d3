//! The ways to a session: a password, a passkey, or the link that makes the first owner.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Response},
};
use secrecy::ExposeSecret;

use super::form_fields::FormFields;
use super::page_layout::Page;
use super::sign_in_redirect::{NOTHING_DONE, is_return};
use super::state::{ConsoleState, HOME};
use super::{passkey_prompt, session_cookie};
use crate::adapters::support::OpenSocket;
use crate::domain::identity::{Password, RelyingParty};
use crate::domain::primitives::Invalid;
use crate::ports::inbound::{AdminError, SessionTokens, SignInClient};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    form: &'a FormFields,
    relying_party: Option<RelyingParty>,
    /// A form was sent after its session had ended.
    is_after_a_form: bool,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct FirstOwnerPage<'a> {
    form: &'a FormFields,
}

pub async fn show(State(state): State<ConsoleState>, uri: Uri) -> Response {
    page(&state, &uri, &FormFields::default(), None)
}

fn page(state: &ConsoleState, uri: &Uri, form: &FormFields, error: Option<AdminError>) -> Response {
    let is_after_a_form = FormFields::of_query(uri).text("done") == NOTHING_DONE;
    let content =
        SignInPage { form, relying_party: state.sign_in.relying_party(), is_after_a_form };
    Page::bare("Sign in").after(error).showing(&content)
}

pub async fn enter(
    State(state): State<ConsoleState>,
    Extension(peer): Extension<Arc<OpenSocket>>,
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
    if passkey_prompt::is_asked_for(&form) {
        return passkey_prompt::respond(state.sign_in.passkey_prompt(None).await);
    }
    let session = async {
        match form.json("passkey")?.zip(form.json("issued")?) {
            Some((response, issued)) => {
                state.sign_in.sign_in_by_passkey(form.text("name"), &response, issued).await
            }
            None => {
                state.sign_in.sign_in(form.text("name"), form.secret("password"), browser).await
            }
        }
    };
    match session.await {
        Ok(session) => session_cookie::set_and_go(&state, &session, next),
        Err(error) => page(&state, &uri, &form, Some(error)),
    }
}

pub async fn welcome(State(state): State<ConsoleState>, uri: Uri) -> Result<Response, AdminError> {
    state.sign_in.check_invitation(FormFields::of_query(&uri).text("invitation")).await?;
    Ok(Page::bare("Welcome").showing(&FirstOwnerPage { form: &FormFields::default() }))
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
            Page::bare("Welcome").after(Some(error)).showing(&FirstOwnerPage { form: &form })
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
