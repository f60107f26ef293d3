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
use super::security_headers::allow_form_redirects;
use super::sign_in_redirect::{NOTHING_DONE, SIGN_IN_PATH, is_return};
use super::state::{ConsoleState, HOME};
use super::{passkey_prompt, session_cookie};
use crate::adapters::support::OpenSocket;
use crate::domain::identity::{Password, RelyingParty};
use crate::domain::primitives::Invalid;
use crate::ports::inbound::{AdminError, SessionTokens, SignInClient, SignInOptions};

/// In the place of a success message, for a browser that came back from the provider with no cookie.
pub const SSO_LAPSED: &str = "lapsed";

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    form: &'a FormFields,
    relying_party: Option<RelyingParty>,
    /// A form was sent after its session had ended.
    is_after_a_form: bool,
    has_sso_lapsed: bool,
    options: SignInOptions,
    /// Where a sign-in leads.
    next: &'a str,
    action: String,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct FirstOwnerPage<'a> {
    form: &'a FormFields,
}

pub async fn show(State(state): State<ConsoleState>, uri: Uri) -> Response {
    let query = FormFields::of_query(&uri);
    page(&state, &query, &FormFields::default().with("tenant", query.text("tenant")), None)
}

pub fn page(
    state: &ConsoleState,
    query: &FormFields,
    form: &FormFields,
    error: Option<AdminError>,
) -> Response {
    let (options, next) = (state.sign_in.options(), query.text("next"));
    let content = SignInPage {
        form,
        relying_party: state.sign_in.relying_party(),
        is_after_a_form: query.text("done") == NOTHING_DONE,
        has_sso_lapsed: query.text("done") == SSO_LAPSED,
        options,
        next,
        action: format!("{SIGN_IN_PATH}?{}", FormFields::default().with("next", next).to_query()),
    };
    let page = Page::bare("Sign in").after(error).showing(&content);
    ((options.sso_tenants > 1).then(allow_form_redirects), page).into_response()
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
    let name =
        match Some(form.text("tenant")).filter(|it| !it.is_empty()).unwrap_or(query.text("tenant"))
        {
            tenant if tenant.is_empty() || form.text("name").contains('/') => {
                form.text("name").to_owned()
            }
            tenant => format!("{tenant}/{}", form.text("name")),
        };
    let session = async {
        match form.json("passkey")?.zip(form.json("issued")?) {
            Some((response, issued)) => {
                state.sign_in.sign_in_by_passkey(&name, &response, issued).await
            }
            None => state.sign_in.sign_in(&name, form.secret("password"), browser).await,
        }
    };
    match session.await {
        Ok(session) => session_cookie::set_and_go(&state, &session, next),
        Err(error) => page(&state, &query, &form, Some(error)),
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
